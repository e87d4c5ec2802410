# `docker build .` compiles from source. `make image` passes FROM=prebuilt, and needs no registry.
ARG FROM=source

FROM rust:1.95 AS source
WORKDIR /src
COPY . .
RUN scripts/build-static release /out

FROM scratch AS prebuilt
COPY target/image /out

FROM ${FROM} AS chosen

FROM scratch
COPY --from=chosen /out/precedent /usr/local/bin/precedent
COPY --from=chosen /out/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/precedent"]

//! The gate's side of the handshake, and which clients it answers.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustls::{
    RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
    server::{ResolvesServerCert, WebPkiClientVerifier, danger::ClientCertVerifier},
};
use tokio::{io::BufReader, net::TcpStream};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

/// The authorities are read again this often, so that they can be rotated with no restart.
const REREAD_AFTER: Duration = Duration::from_secs(30);
/// Most reviews fit in this. By itself, rustls would ask the kernel for a quarter of it at a time.
const READ_AT_ONCE: usize = 16 << 10;

type Stream = TlsStream<BufReader<TcpStream>>;

#[derive(Debug)]
pub struct Clients {
    /// A PEM file.
    pub authorities: PathBuf,
    /// With none, any name that they have signed will do.
    pub names: Vec<String>,
}

#[derive(Clone)]
pub struct Tls {
    acceptor: TlsAcceptor,
    certificates: Arc<dyn ResolvesServerCert>,
    clients: Option<Arc<Clients>>,
    read_at: Instant,
}

impl Tls {
    /// With no `clients`, it answers anyone.
    pub fn new(
        certificates: Arc<dyn ResolvesServerCert>,
        clients: Option<Clients>,
    ) -> Result<Self> {
        let acceptor = acceptor(certificates.clone(), clients.as_ref())?;
        Ok(Self {
            acceptor,
            certificates,
            clients: clients.map(Arc::new),
            read_at: Instant::now(),
        })
    }

    pub(super) fn refresh(&mut self) {
        if self.clients.is_some() && self.read_at.elapsed() > REREAD_AFTER {
            self.read_at = Instant::now();
            match acceptor(self.certificates.clone(), self.clients.as_deref()) {
                Ok(acceptor) => self.acceptor = acceptor,
                Err(error) => tracing::warn!(
                    error = format!("{error:#}"),
                    "keeping the clients' old authorities"
                ),
            }
        }
    }

    pub(super) async fn accept(&self, socket: TcpStream) -> Option<Stream> {
        let socket = BufReader::with_capacity(READ_AT_ONCE, socket);
        let stream = self.acceptor.accept(socket).await.ok()?;
        match &self.clients {
            Some(clients) if !clients.admit(&stream) => None,
            _ => Some(stream),
        }
    }
}

impl Clients {
    /// The handshake has checked who signed the client's certificate. This checks whom it names.
    fn admit(&self, stream: &Stream) -> bool {
        if self.names.is_empty() {
            return true;
        }
        let (_, connection) = stream.get_ref();
        let Some(presented) = connection.peer_certificates().and_then(<[_]>::first) else {
            return false;
        };
        let Ok((_, certificate)) = x509_parser::parse_x509_certificate(presented) else {
            return false;
        };
        certificate
            .subject()
            .iter_common_name()
            .filter_map(|name| name.as_str().ok())
            .any(|name| self.names.iter().any(|allowed| allowed == name))
    }

    fn verifier(&self, provider: Arc<CryptoProvider>) -> Result<Arc<dyn ClientCertVerifier>> {
        let context = || {
            format!(
                "could not read the authorities in {}",
                self.authorities.display()
            )
        };
        let authorities = CertificateDer::pem_file_iter(&self.authorities).with_context(context)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.flatten());
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider)
            .build()
            .with_context(context)
    }
}

fn acceptor(
    certificates: Arc<dyn ResolvesServerCert>,
    clients: Option<&Clients>,
) -> Result<TlsAcceptor> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = match clients {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(clients) => clients.verifier(provider.clone())?,
    };
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(certificates);
    Ok(Arc::new(config).into())
}

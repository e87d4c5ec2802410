//! HTTPS with limits on connections and slow clients, and a drain on shutdown.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{Router, http::header};
use hyper::{server::conn::http1, service::Service};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::tls::Tls;

const MOST_CONNECTIONS: u32 = 1024;
/// For the handshake, and again for the first request.
const FIRST_WAIT: Duration = Duration::from_secs(5);
/// The API server closes an idle connection after 90 seconds. Closing one sooner could cross a call on its way.
const IDLE: Duration = Duration::from_secs(100);

#[derive(Clone, Default)]
pub struct Shutdown {
    /// The pod is leaving its Service. Calls are still answered, and told not to reuse the connection.
    pub draining: CancellationToken,
    pub stopping: CancellationToken,
}

/// Returns once `stopping` is cancelled and the calls in flight are answered.
pub async fn serve(listener: TcpListener, mut tls: Tls, router: Router, shutdown: Shutdown) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS as usize));
    let accept = || async {
        let place = places.clone().acquire_owned().await;
        (place, listener.accept().await)
    };
    while let Some((place, accepted)) = shutdown.stopping.run_until_cancelled(accept()).await {
        match accepted {
            Ok((socket, _)) => {
                tls.refresh();
                let connection = connection(socket, tls.clone(), router.clone(), shutdown.clone());
                tokio::spawn(async move {
                    let _place = place;
                    connection.await
                });
            }
            Err(error) => {
                tracing::warn!(%error, "could not accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    // New connections are refused from here on, and each open one gives its place back as it ends.
    drop(listener);
    let _ = timeout(FIRST_WAIT, places.acquire_many(MOST_CONNECTIONS)).await;
}

/// Serves one connection until it ends. How it ended is of no interest.
async fn connection(socket: TcpStream, tls: Tls, router: Router, shutdown: Shutdown) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let stream = timeout(FIRST_WAIT, tls.accept(socket)).await.ok()??;
    let router = TowerToHyperService::new(router);
    let is_used = AtomicBool::new(false);
    let service = hyper::service::service_fn(|request| {
        is_used.store(true, Ordering::Relaxed);
        let response = router.call(request);
        let draining = &shutdown.draining;
        async move {
            let mut response = response.await?;
            if draining.is_cancelled() {
                response.headers_mut().insert(
                    header::CONNECTION,
                    header::HeaderValue::from_static("close"),
                );
            }
            Ok::<_, std::convert::Infallible>(response)
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(IDLE)
        .max_buf_size(64 << 10);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let unused = async {
        sleep(FIRST_WAIT).await;
        if is_used.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        result = connection.as_mut() => return result.ok(),
        () = unused => return None,
        () = shutdown.stopping.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    connection.await.ok()
}

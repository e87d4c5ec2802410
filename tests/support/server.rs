//! A mock HTTP server on loopback, for what no real one can be made to do.

use std::sync::{Arc, Mutex};

use axum::{extract::Request, http::StatusCode, response::IntoResponse};

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub authorization: String,
    pub body: String,
}

pub struct Mock {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Mock {
    /// `answer` is given every call so far, the present one last, and returns a status and a JSON body.
    pub fn start(answer: impl Fn(&[Call]) -> (u16, String) + Send + Sync + 'static) -> Self {
        Self::at("127.0.0.1", answer)
    }

    /// The throwaway cluster's pods reach its node at `10.244.0.1`.
    pub fn at(
        host: &str,
        answer: impl Fn(&[Call]) -> (u16, String) + Send + Sync + 'static,
    ) -> Self {
        let (runtime, calls, answer) = (
            tokio::runtime::Runtime::new().unwrap(),
            Arc::<Mutex<Vec<Call>>>::default(),
            Arc::new(answer),
        );
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind((host, 0)))
            .unwrap();
        let (url, seen) = (
            format!("http://{}", listener.local_addr().unwrap()),
            calls.clone(),
        );
        let handle = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body =
                String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into())
                    .unwrap();
            let authorization = head
                .headers
                .get("authorization")
                .map(|value| value.to_str().unwrap().into())
                .unwrap_or_default();
            seen.lock().unwrap().push(Call {
                method: head.method.to_string(),
                path: head.uri.to_string(),
                authorization,
                body,
            });
            let calls = seen.lock().unwrap().clone();
            let (status, body) = tokio::task::block_in_place(|| answer(&calls));
            (
                StatusCode::from_u16(status).unwrap(),
                [("content-type", "application/json"), ("retry-after", "1")],
                body,
            )
                .into_response()
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        Self {
            url,
            calls,
            _runtime: runtime,
        }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

//! Reads a review within limits of size, time and memory.

use std::{ops::Deref, sync::Arc};

use futures::StreamExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

/// A write may be 3 MiB, and a review holds two objects.
const LARGEST: usize = 7 << 20;
/// Every review may use this much, so that large ones cannot crowd out the usual ones.
const FREE: usize = 32 << 10;
/// What all reviews together may use beyond that.
const SHARED: usize = 32 << 20;
/// The start of a review, which has its uid.
const HEAD: usize = 512;

pub struct Budget(Arc<Semaphore>);

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(SHARED)))
    }
}

#[derive(Default)]
pub struct Body {
    bytes: Vec<u8>,
    permits: Vec<OwnedSemaphorePermit>,
}

impl Body {
    pub fn head(&self) -> Vec<u8> {
        self.bytes.get(..HEAD).unwrap_or(&self.bytes).to_vec()
    }
}

impl Deref for Body {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Budget {
    /// The whole body, or its head and why there is no more.
    pub async fn read(
        &self,
        body: axum::body::Body,
        deadline: Instant,
    ) -> Result<Body, (Vec<u8>, &'static str)> {
        let mut chunks = body.into_data_stream();
        let mut body = Body::default();
        let problem = loop {
            let chunk = match timeout_at(deadline, chunks.next()).await {
                Ok(None) => return Ok(body),
                Ok(Some(Ok(chunk))) => chunk,
                Ok(Some(Err(_))) => break "it was cut short",
                Err(_) => break "it arrived too slowly",
            };
            body.bytes.extend_from_slice(&chunk);
            if body.len() > LARGEST {
                break "it is larger than 7 MiB";
            }
            if body.len() > FREE {
                match self
                    .0
                    .clone()
                    .try_acquire_many_owned(u32::try_from(chunk.len()).unwrap_or(u32::MAX))
                {
                    Ok(permit) => body.permits.push(permit),
                    Err(_) => break "too many large reviews came at once",
                }
            }
        };
        let head = body.head();
        drop(body);
        // A client that is still sending would see a broken connection, and not the answer.
        let _ = timeout_at(
            deadline,
            chunks
                .take_while(|chunk| std::future::ready(chunk.is_ok()))
                .count(),
        )
        .await;
        Err((head, problem))
    }
}

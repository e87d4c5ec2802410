//! Reads a review within limits of size, time and memory.

use std::{ops::Deref, sync::Arc};

use axum::body::{BodyDataStream, HttpBody};
use futures::StreamExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

use super::unjudged::Unjudged;

/// A write may be 3 MiB, and a review holds two objects.
const LARGEST: usize = 7 << 20;
/// Every review may use this much, so that large ones cannot crowd out the usual ones.
const FREE: usize = 32 << 10;
/// What all reviews together may use beyond that.
const SHARED: usize = 32 << 20;
/// The start of a review, which has its uid.
const HEAD: usize = 512;

/// The memory that the reviews in flight share, with one permit for each byte.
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

/// The start of a review that was not read whole.
pub struct Unread {
    pub head: Vec<u8>,
    pub why: Unjudged,
}

impl Body {
    pub fn head(&self) -> Vec<u8> {
        self.bytes.get(..HEAD).unwrap_or(&self.bytes).to_vec()
    }

    /// Gives the body's memory back to the budget.
    fn abandon(self, why: Unjudged) -> Unread {
        Unread {
            head: self.head(),
            why,
        }
    }
}

impl Deref for Body {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Budget {
    pub async fn read(&self, body: axum::body::Body, deadline: Instant) -> Result<Body, Unread> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(FREE);
        let mut chunks = body.into_data_stream();
        let mut body = Body::default();
        body.bytes.reserve(announced.min(FREE));
        let Err(why) = self.fill(&mut body, &mut chunks, deadline).await else {
            return Ok(body);
        };
        let unread = body.abandon(why);
        // A client that is still sending would see a broken connection, and not the answer.
        let drain = async { while let Some(Ok(_)) = chunks.next().await {} };
        let _ = timeout_at(deadline, drain).await;
        Err(unread)
    }

    async fn fill(
        &self,
        body: &mut Body,
        chunks: &mut BodyDataStream,
        deadline: Instant,
    ) -> Result<(), Unjudged> {
        loop {
            let chunk = match timeout_at(deadline, chunks.next()).await {
                Ok(None) => return Ok(()),
                Ok(Some(Ok(chunk))) => chunk,
                Ok(Some(Err(_))) => return Err(Unjudged::CutShort),
                Err(_) => return Err(Unjudged::ArrivedSlowly),
            };
            body.bytes.extend_from_slice(&chunk);
            if body.len() > LARGEST {
                return Err(Unjudged::TooLarge);
            }
            if body.len() > FREE {
                body.permits.push(self.reserve(chunk.len())?);
            }
        }
    }

    fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Unjudged> {
        let permits = u32::try_from(bytes).unwrap_or(u32::MAX);
        self.0
            .clone()
            .try_acquire_many_owned(permits)
            .map_err(|_| Unjudged::Crowded)
    }
}

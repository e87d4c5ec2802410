//! A signal that something has happened, such as a watch's first list.

use tokio_util::sync::CancellationToken;

/// Opens once and stays open. Its clones open with it.
#[derive(Clone, Debug, Default)]
pub struct Latch(CancellationToken);

impl Latch {
    pub fn open(&self) {
        self.0.cancel();
    }

    pub fn is_open(&self) -> bool {
        self.0.is_cancelled()
    }

    pub async fn opened(&self) {
        self.0.cancelled().await;
    }
}

//! `floor PORT CERTIFICATE KEY`: a webhook that does nothing, as the least that a review can cost.

use std::fs::read_to_string;

// The gate has one thread too.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    match std::env::args().collect::<Vec<_>>().as_slice() {
        [_, port, certificate, key] => {
            precedent::bench::serve_nothing(
                port.parse()?,
                &read_to_string(certificate)?,
                &read_to_string(key)?,
            )
            .await
        }
        _ => anyhow::bail!("usage: floor PORT CERTIFICATE KEY"),
    }
}

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};

use super::{Global, print};
use crate::{
    http,
    integrations::hindsight,
    ui::{App, Guard},
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  precedent ui\n  precedent ui --history examples/timeout/history.yaml"
)]
pub struct Args {
    /// The port, or 0 for any free one
    #[arg(long, default_value_t = 7700)]
    port: u16,
    /// The address to listen on; any but loopback needs a token
    #[arg(long, default_value = "127.0.0.1")]
    address: IpAddr,
    /// A file with the token that every request must bear [default: the variable `PRECEDENT_UI_TOKEN`]
    #[arg(long, value_name = "PATH")]
    token_file: Option<std::path::PathBuf>,
    #[command(flatten)]
    hindsight: hindsight::Options,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let token = http::key(args.token_file.as_ref(), "PRECEDENT_UI_TOKEN")?;
    ensure!(
        args.address.is_loopback() || token.is_some(),
        "the page acts with your credentials, so listening on {} needs --token-file",
        args.address
    );
    let app = App::new(global.backend().await?, args.hindsight.connect()?).await?;
    let listener = tokio::net::TcpListener::bind((args.address, args.port))
        .await
        .with_context(|| format!("could not listen on port {}", args.port))?;
    print::out(&format!("Serving http://{}\n", listener.local_addr()?))?;
    Ok(axum::serve(listener, app.router(Guard { token })).await?)
}

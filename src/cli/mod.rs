mod run;
use clap::Parser;
#[derive(Debug, clap::Args)]
pub struct Global { #[arg(short, long, global = true)] namespace: Option<String> }
impl Global {
    async fn connect(&self) -> anyhow::Result<(kube::Client, crate::api::Text)> {
        let c = kube::Client::try_default().await?;
        let n = c.default_namespace().into();
        Ok((c, n))
    }
}
#[derive(Parser)]
struct Cli { #[command(flatten)] global: Global, #[command(subcommand)] command: Command }
#[derive(clap::Subcommand)]
enum Command { Run(run::Args), Crds }
#[tokio::main]
pub async fn main() {
    let cli = Cli::parse();
    match cli.command {
        Command::Run(a) => run::run(&cli.global, a).await.unwrap(),
        Command::Crds => print!("{}", serde_saphyr::to_string_multiple(&crate::api::crds()).unwrap()),
    }
}

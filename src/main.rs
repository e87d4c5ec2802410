fn main() -> std::process::ExitCode {
    precedent::main()
}

//! The `bridge` command.

fn main() -> std::process::ExitCode {
    bridge_cli::main(bridge_integrations::registry())
}

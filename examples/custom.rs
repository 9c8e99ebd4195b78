//! An integrator's binary: all of `bridge`, with one more integration.

fn main() -> std::process::ExitCode {
    bridge_cli::main(bridge_integrations::registry().with_integration(bridge_examples::vendors()))
}

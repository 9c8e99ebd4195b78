//! Suites that check an integration or a store against its contract.

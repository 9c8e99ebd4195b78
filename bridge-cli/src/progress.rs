//! Runs as they end: a line each, a bar on a terminal, and the exit code of them all.

use bridge_core::store::StoreError;
use bridge_core::{Summary, Tally};
use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::{ERRORED, Failure, INTERRUPTED};
use crate::output::{print_run, tell, warn};

pub(crate) struct Progress {
    bar: ProgressBar,
    json: bool,
    tally: Tally,
    store_failed: bool,
}

impl Progress {
    /// `total` is `None` for work that has no known end.
    pub(crate) fn new(total: Option<usize>, json: bool) -> Self {
        let (bar, template) = match total {
            Some(total) => {
                (ProgressBar::new(total as u64), "{bar:30} {pos}/{len} {elapsed} {wide_msg}")
            }
            None => (ProgressBar::no_length(), "{spinner} {elapsed} {wide_msg}"),
        };
        if let (Ok(style), false) = (ProgressStyle::with_template(template), bar.is_hidden()) {
            bar.set_style(style);
            bar.enable_steady_tick(std::time::Duration::from_millis(200));
        }
        Self { bar, json, tally: Tally::default(), store_failed: false }
    }

    pub(crate) fn show(&mut self, run: Result<&Summary, &StoreError>) {
        match run {
            Ok(run) => {
                self.tally.add(run);
                self.bar.suspend(|| {
                    print_run(run, self.json);
                    for lease in &run.leases_held {
                        let next = if lease.needs_manual_removal {
                            ""
                        } else {
                            "; `bridge sweep` will try again"
                        };
                        warn(format_args!("{}: {lease}{next}", run.handle));
                    }
                });
                self.bar.inc(1);
                if !self.bar.is_hidden() {
                    self.bar.set_message(self.tally.to_string());
                }
            }
            Err(error) => {
                self.store_failed = true;
                self.bar.suspend(|| Failure::refused(error).report());
            }
        }
    }

    /// Says how all went, and gives the exit code.
    pub(crate) fn finish(self, is_interrupted: bool, least_pass_rate: Option<f64>) -> u8 {
        self.bar.finish_and_clear();
        tell(&self.tally);
        match self.tally.exit_code(least_pass_rate) {
            _ if is_interrupted => INTERRUPTED,
            0 | 3 if self.store_failed => ERRORED,
            code => code,
        }
    }
}

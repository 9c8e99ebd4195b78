//! `adb:PACKAGE`: an attached Android device or emulator.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::{Scope, Site, Visit};
use bridge_core::device::{Device, Keystroke, Offer, Scheme, Screen, Wanted};
use bridge_core::file::{Section, duration};
use bridge_core::lease::{Lease, Lessor};
use bridge_core::{Fault, Refusals, async_trait, excerpt, json};
use serde::Deserialize;
use tokio::io::AsyncWriteExt as _;

use crate::app::{self, AppScreen, Handset, Node, Point, android_key};
use crate::origins::Origins;
use crate::{DEFAULT_WAIT, exclusive, rejected, temp_folder};

const KIND: &str = "adb";
const DUMP_ATTEMPTS: usize = 5;

/// Android devices that `adb` reaches. Each serves one run at a time.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Adb {
    program: Option<PathBuf>,
    origins: Vec<String>,
    #[serde(with = "duration::optional")]
    settle: Option<Duration>,
    #[serde(with = "duration::optional")]
    wait: Option<Duration>,
}

impl Adb {
    /// Reads `[devices.adb]`.
    ///
    /// # Errors
    /// Every unknown key and bad value.
    pub fn read(table: &Section) -> Result<Self, Refusals> {
        let adb: Self = table.read()?;
        Ok(Self { program: adb.program.map(|program| temp_folder::resolve(table, program)), ..adb })
    }

    /// `input` goes through a pipe, so that no secret is in a process's arguments.
    async fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>, Fault> {
        let missing =
            || Fault::ours("there is no adb; install it, or set `program` under [devices.adb]");
        let program =
            temp_folder::find_program(self.program.as_deref(), &["adb"]).ok_or_else(missing)?;
        let run = async {
            let mut command = tokio::process::Command::new(program);
            command
                .args(arguments)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            let mut child = command.kill_on_drop(true).spawn()?;
            if let Some(mut pipe) = child.stdin.take() {
                // If it has left already, its status says why.
                _ = pipe.write_all(input.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let output =
            run.await.map_err(|error| Fault::ours(format!("adb cannot be run: {error}")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let words = if output.stderr.is_empty() { output.stdout } else { output.stderr };
        Err(Fault::ours(format!("adb failed: {}", excerpt(&String::from_utf8_lossy(&words)))))
    }

    /// The serials of the devices that are ready and have every word of a query.
    async fn attached(&self, query: &str) -> Result<Vec<String>, Fault> {
        let listing =
            String::from_utf8_lossy(&self.run(&["devices", "-l"], "").await?).into_owned();
        let plain = |text: &str| text.to_lowercase().replace(['_', ':'], " ");
        let fits = |line: &&str| {
            plain(query)
                .split_whitespace()
                .all(|word| plain(line).split_whitespace().any(|its| its == word))
        };
        let ready = listing.lines().filter(|line| line.split_whitespace().nth(1) == Some("device"));
        Ok(ready
            .filter(fits)
            .filter_map(|line| line.split_whitespace().next())
            .map(str::to_owned)
            .collect())
    }
}

/// A word for the device's shell that stands for a text, which the shell itself never reads.
fn word(text: &str) -> String {
    format!("\"$(echo {} | base64 -d)\"", BASE64_STANDARD.encode(text))
}

#[async_trait]
impl Scheme for Adb {
    fn offer(&self, wanted: &Wanted) -> Result<Offer, String> {
        if !wanted.rest.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_')) {
            return Err(
                "write it as adb:PACKAGE, or as adb: for whatever is on the screen".to_owned()
            );
        }
        Origins::new(wanted, &self.origins).map(|_| app::offer(true).with_exclusive(true))
    }

    fn permit_open(&self, wanted: &Wanted, url: &str) -> Result<(), String> {
        Origins::new(wanted, &self.origins)?.permit(url).map(drop)
    }

    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        vec![Arc::new(self.clone())]
    }

    async fn reserve(&self, wanted: &Wanted, scope: &Scope) -> Result<(), Fault> {
        let query = wanted.query.as_deref().unwrap_or_default();
        match self.attached(query).await?.as_slice() {
            [] if query.is_empty() => {
                Err(Fault::ours("no device is attached and ready; see `adb devices`"))
            }
            [] => Err(Fault::ours(format!(
                "no attached device matches `{query}`; see `adb devices -l`"
            ))),
            serials => exclusive::reserve(scope, serials).await,
        }
    }

    async fn open(&self, wanted: &Wanted, visit: &Visit) -> Result<Box<dyn Device>, Fault> {
        let serial = exclusive::reserved(visit.scope())
            .ok_or_else(|| Fault::ours("no device was reserved"))?;
        let lease = visit.scope().lease(Arc::new(self.clone())).await?;
        visit.scope().confirm(&lease, json!({ "serial": serial, "package": wanted.rest })).await?;
        let phone = Phone { adb: self.clone(), serial: serial.clone() };
        if !wanted.rest.is_empty() {
            let app = word(&wanted.rest);
            // `monkey` refuses to start where there are no physical keys, unless told to press none.
            phone
                .shell(&format!(
                    "am force-stop {app}; monkey -p {app} --pct-syskeys 0 -c android.intent.category.LAUNCHER 1"
                ))
                .await?;
        }
        let origins = Origins::new(wanted, &self.origins).map_err(Fault::ours)?;
        let settle = self.settle.unwrap_or(Duration::from_millis(500));
        let screen =
            AppScreen::start(phone, origins, (settle, self.wait.unwrap_or(DEFAULT_WAIT))).await?;
        Ok(Box::new(Attached { serial, screen }))
    }
}

/// Stops the app, unless the device has gone or another run has it by now.
#[async_trait]
impl Lessor for Adb {
    fn kind(&self) -> &str {
        KIND
    }

    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let (Some(serial), Some(package)) =
            (lease.id["serial"].as_str(), lease.id["package"].as_str())
        else {
            return Ok(());
        };
        let (lock, is_own) =
            (exclusive::try_lock(serial)?, exclusive::reserved(site.scope()).is_some());
        if (is_own || lock.is_some())
            && !package.is_empty()
            && self.attached("").await?.iter().any(|one| one == serial)
        {
            let phone = Phone { adb: self.clone(), serial: serial.to_owned() };
            phone.shell(&format!("am force-stop {}", word(package))).await?;
        }
        Ok(())
    }
}

struct Attached {
    serial: String,
    screen: AppScreen<Phone>,
}

impl Device for Attached {
    fn description(&self) -> String {
        format!("the Android device {}", self.serial)
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(&self.screen)
    }
}

struct Phone {
    adb: Adb,
    serial: String,
}

impl Phone {
    async fn shell(&self, script: &str) -> Result<String, Fault> {
        let output =
            self.adb.run(&["-s", &self.serial, "shell", "-T"], &format!("{script}\n")).await?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    async fn input(&self, script: &str) -> Result<(), Fault> {
        self.shell(script).await.map(drop)
    }
}

#[async_trait]
impl Handset for Phone {
    async fn source(&self) -> Result<String, Fault> {
        let file = "/data/local/tmp/bridge-screen.xml";
        let script =
            format!("rm -f {file}; uiautomator dump {file} >/dev/null; cat {file} && rm {file}");
        // During a transition the dump writes nothing, and still exits with 0.
        for _ in 1..DUMP_ATTEMPTS {
            match self.shell(&script).await {
                Ok(xml) if !xml.trim().is_empty() => return Ok(xml),
                _ => tokio::time::sleep(Duration::from_millis(300)).await,
            }
        }
        self.shell(&script).await.map_err(|fault| fault.context("the screen cannot be read"))
    }

    async fn screenshot(&self) -> Result<Vec<u8>, Fault> {
        self.adb.run(&["-s", &self.serial, "exec-out", "screencap", "-p"], "").await
    }

    async fn size(&self) -> Result<Point, Fault> {
        // An override, if there is one, comes last.
        let sizes = self.shell("wm size").await?;
        let size = sizes.split_whitespace().last().and_then(|size| size.split_once('x'));
        let size = size.and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
        size.ok_or_else(|| {
            Fault::ours(format!("the screen's size is not known: {}", excerpt(&sizes)))
        })
    }

    async fn stroke(&self, from: Point, to: Point) -> Result<(), Fault> {
        let at = |(x, y): Point| format!("{x:.0} {y:.0}");
        let gesture = if from == to {
            format!("tap {}", at(from))
        } else {
            format!("swipe {} {} 600", at(from), at(to))
        };
        self.input(&format!("input {gesture}")).await
    }

    async fn write(&self, _field: &Node, text: &str) -> Result<(), Fault> {
        if !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(Fault::ours(
                "adb can type only printable ASCII, so nothing was typed; use Appium",
            ));
        }
        // `input` reads `%s` as a space, so a text's own `%` ends a command.
        let pieces = text
            .split_inclusive('%')
            .map(|piece| format!("input text {}", word(&piece.replace(' ', "%s"))));
        let start = ["input keyevent KEYCODE_MOVE_END".to_owned()].into_iter();
        self.input(&Vec::from_iter(start.chain(pieces)).join(" && ")).await
    }

    async fn press(&self, keystroke: &Keystroke) -> Result<(), Fault> {
        let keys = keystroke.modifiers.iter().chain([&keystroke.key]);
        let codes = keys.map(|key| Ok(android_key(*key)?.to_string()));
        let codes = codes.collect::<Result<Vec<_>, Fault>>()?;
        let command = if codes.len() == 1 { "keyevent" } else { "keycombination" };
        self.input(&format!("input {command} {}", codes.join(" "))).await
    }

    async fn back(&self) -> Result<(), Fault> {
        self.input("input keyevent KEYCODE_BACK").await
    }

    async fn clear(&self, field: &Node) -> Result<(), Fault> {
        self.input(&format!(
            "input keyevent KEYCODE_MOVE_END{}",
            " KEYCODE_DEL".repeat(field.length)
        ))
        .await
    }

    async fn open(&self, url: &str) -> Result<(), Fault> {
        let said = self
            .shell(&format!("am start -a android.intent.action.VIEW -d {} 2>&1 || true", word(url)))
            .await?;
        // `am` exits with 0 whatever happened.
        match said.lines().find(|line| line.starts_with("Error")) {
            Some(error) => Err(rejected(excerpt(error))),
            None => Ok(()),
        }
    }
}

use std::path::PathBuf;
use std::process::Stdio;

use bridge_core::agent::Profile;
use bridge_core::file::Section;
use bridge_core::voice::{Audio, Listener, Speaker};
use bridge_core::{Fault, Refusals, async_trait, excerpt};
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt as _, AsyncWriteExt as _};

use crate::resample::resample;

const MOST_OUTPUT: u64 = 64 << 20;

/// A command that reads text and writes a WAV file, or reads a WAV file and writes text. Both go
/// through pipes, so nothing that is said can become an argument.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    command: Vec<String>,
    #[serde(skip)]
    folder: Option<PathBuf>,
}

impl Program {
    /// A program and its arguments, such as `["espeak-ng", "--stdout"]`.
    pub fn new(command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), folder: None }
    }

    pub(crate) fn read(table: &Section) -> Result<Self, Refusals> {
        let program: Self = table.read()?;
        if program.command.is_empty() {
            return Err(table
                .at("command")
                .refuse("name a program, such as [\"espeak-ng\", \"--stdout\"]")
                .into());
        }
        Ok(Self { folder: std::path::absolute(table.resolve(".")).ok(), ..program })
    }

    fn name(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }

    async fn run(&self, input: &[u8]) -> Result<Vec<u8>, Fault> {
        let run = async {
            let folder = self.folder.clone().unwrap_or_else(|| ".".into());
            let program = bridge_core::os::find_program(self.name(), &folder)
                .ok_or(std::io::ErrorKind::NotFound)?;
            let mut command = tokio::process::Command::new(program);
            command.args(self.command.iter().skip(1)).current_dir(folder).kill_on_drop(true);
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let pipe = child.stdin.take();
            let feed = async move {
                // If it leaves without reading, its status says why.
                _ = pipe?.write_all(input).await;
                Some(())
            };
            let (_, output, errors) =
                tokio::join!(feed, bounded(child.stdout.take()), bounded(child.stderr.take()));
            std::io::Result::Ok((child.wait().await?, output?, errors?))
        };
        match run.await {
            Ok((status, output, _)) if status.success() => Ok(output),
            Ok((status, _, errors)) => {
                Err(format!("ended with {status}: {}", excerpt(&String::from_utf8_lossy(&errors))))
            }
            Err(error) => Err(format!("cannot be run: {error}")),
        }
        .map_err(|why| Fault::ours(format!("`{}` {why}", self.name())))
    }
}

async fn bounded(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.ok_or(std::io::ErrorKind::BrokenPipe)?.take(MOST_OUTPUT).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

#[async_trait]
impl Speaker for Program {
    fn profile(&self) -> Profile {
        Profile::new(self.name())
    }

    async fn speak(&self, text: &str) -> Result<Audio, Fault> {
        let wav = self.run(text.as_bytes()).await?;
        Audio::from_wav(wav.into())
            .map_err(|why| Fault::ours(format!("what `{}` wrote is no speech: {why}", self.name())))
    }
}

#[async_trait]
impl Listener for Program {
    fn profile(&self) -> Profile {
        Profile::new(self.name())
    }

    async fn transcribe(&self, audio: &Audio) -> Result<String, Fault> {
        let text = self.run(&resample(audio, super::LISTENING_RATE)?.to_wav()).await?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

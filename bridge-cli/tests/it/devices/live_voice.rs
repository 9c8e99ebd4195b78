use bridge_core::json;
use bridge_integrations::speech::{Endpoint, Program};
use bridge_testkit::demo::{Helpdesk, MANIFEST, PROJECT};

use super::live_browser::probe;
use super::{CLERK, job, says, sockets, steps};
use crate::support::{Office, setting};

#[test]
#[ignore = "needs .ci/live voice"]
fn a_spoken_question_gets_the_oracles_answer_through_a_page_the_relay_and_a_socket() {
    let (url, model) = (setting("WHISPER_URL"), setting("WHISPER_MODEL"));
    let helpdesk = Helpdesk::builder().defects([]).speech(
        Program::new(["espeak-ng", "--stdout", "-v", "en-us", "-s", "140"]),
        Endpoint::new(&url, &model),
    );
    let office = Office { helpdesk: helpdesk.start().unwrap(), ..Office::new(&[]) };
    let (start, end) =
        (MANIFEST.find("[conversation]").unwrap(), MANIFEST.find("[oracle.articles]").unwrap());
    let call =
        "[conversation]\nprotocol = 'voice'\npath = '/assistant/call?rate=22050'\nrate = 22050\n";
    office.write("helpdesk.toml", &[&MANIFEST[..start], call, &MANIFEST[end..]].concat());
    let settings = format!(
        "[devices.browser]\nsign_in.cookie = 'token'\nsilence = '1500ms'
        [speech.speak]\nprovider = 'command'\ncommand = ['espeak-ng', '--stdout', '-v', 'en-us', '-s', '140']
        [speech.listen]\nprovider = 'openai'\nbase_url = '{url}'\nmodel = '{model}'"
    );
    let question = "say What are our payment terms with Umbrella?";
    let checks = "voice = true\nexpect = [
        { reply = 'last', contains = { oracle = 'terms', args.vendor = 'Umbrella' } },
        { timing = 'first_audio', at_most = 100000 },
    ]";
    let jobs = [
        job("page", "browser:/", &["tap text = 'Talk'", question], checks),
        job("relay", "browser:/?relay={{relay}}", &[question], &format!("relay = true\n{checks}")),
        job("socket", "", &[question], checks),
    ];
    let head = &PROJECT[..PROJECT.find("[actors.").unwrap()];
    office.write("bridge.toml", &format!("{head}{CLERK}{settings}{}", jobs.concat()));
    for (job, streams) in [("socket", "opus"), ("relay", "vp8"), ("page", "vp8")] {
        let record = office.record(job, 0);
        says(&steps(&record, "replied")[0]["heard"], "60 days");
        let video = office.blob(&record["how"]["recording"]);
        for stream in [streams, "opus"] {
            says(&probe(&video, "stream=codec_name").into(), stream);
        }

        // The actor's voice begins in the film when its step was taken.
        let at = |kind| {
            steps(&record, kind)[0]["at"]
                .as_str()
                .unwrap()
                .parse::<bridge_core::Timestamp>()
                .unwrap()
        };
        let mut decode = office.program("ffmpeg");
        let sound = decode
            .arg("-i")
            .arg(video)
            .args(["-f", "s16le", "-ar", "8000", "-"])
            .output()
            .unwrap()
            .stdout;
        let sound = bridge_core::voice::Audio::from_pcm(sound, 8000).unwrap();
        let begins = sound.samples().position(|sample| sample > 1000).unwrap() as f64 / 8000.0;
        assert!(
            (begins - at("said").duration_since(at("filmed")).as_secs_f64()).abs() < 1.0,
            "{job}: {begins}"
        );
    }
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
#[ignore = "needs .ci/live voice"]
fn speech_goes_over_the_real_socketio_server() {
    let conversation = "conversation = { protocol = 'voice', transport = 'socketio', encoding = 'mulaw', reply = '$.text' }";
    sockets::speaking(
        &setting("ENGINE_URL"),
        conversation,
        "expect = [{ reply = 'last', equals = '4000 bytes' }]",
    )
    .record("j", 0);
}

fn tested_by(agent: &str, rest: &str) -> Office {
    let tester = format!(
        "[agents.remote]\nprovider = 'engine'\nurl = '{}'\nkey = 'agent:{agent}'",
        setting("ENGINE_URL")
    );
    let job = job("j", "", &[], &format!("agent = 'remote'\nverdict = 'tester'\n{rest}"))
        .replace("script = []", "");
    let office = Office::demo(
        &[],
        &format!("{CLERK}[devices.browser]\nsign_in.cookie = 'token'\n{tester}{job}"),
    );
    let project = office
        .read("bridge.toml")
        .replace(r#"["*"]"#, "['conversation.say', 'device.*']")
        .replace("grant = ['*']", "grant = ['conversation.say']");
    let with_screen = project.replace("grant = ['conversation.say']", "grant = ['device.*']");
    office.write("bridge.toml", if rest.contains("device_uri") { &with_screen } else { &project });
    office
}

#[test]
#[ignore = "needs .ci/live voice"]
fn the_remote_tester_uses_every_command_and_its_evaluations_join_the_record() {
    let record = tested_by("thorough", "device_uri = 'browser:/'").record("j", 0);
    says(&record["reason"], "Passed: jpeg true, results 11111110, found true");
    says(&steps(&record, "refused")[0]["reason"], "the unknown command `teleport`");
    assert_eq!(
        (&record["how"]["agent_session"], &record["score"]),
        (&json!("session-of-agent:thorough"), &json!(0.75))
    );
    assert_eq!(record["who"]["brought"]["configuration"]["key"], "agent:thorough");

    let failing = "device_uri = 'browser:/'\nexpect = [{ screen = 'text', contains = 'Initech' }]";
    says(
        &tested_by("thorough", failing).record("j", 1)["reason"],
        "expected that the screen contains",
    );
}

#[test]
#[ignore = "needs .ci/live voice"]
fn binary_audio_and_screen_content_are_shuttled_between_two_agents() {
    let office = Office::new(&[]);
    let line = format!(
        "--key=agent:caller --device-uri={}?key=agent:support --voice",
        setting("ENGINE_URL")
    );
    office.bridge(&line).exits(0).prints("Passed: 2 s of audio, heard 1 s");
}

#[test]
#[ignore = "needs .ci/live voice"]
fn an_engine_that_misbehaves_gets_a_clear_result_and_every_lease_goes_back() {
    for (agent, code, words, quiet_spells) in [
        ("drowsy", 1, "The assistant was rude.", 1),
        ("silent", 4, "the agent did nothing for 3 moves", 3),
        ("leaver", 4, "the engine disconnected", 0),
        ("garbler", 4, "audio in an unexpected format", 0),
        ("greedy", 4, "the agent brings `shell`, which is not in the permit", 0),
    ] {
        let office = tested_by(agent, "limits.watchdog = '2s'");
        let record = office.record("j", code);
        says(&record["reason"], words);
        assert_eq!(steps(&record, "watchdog").len(), quiet_spells);
        assert!(office.helpdesk.live_tokens().is_empty());
    }
}

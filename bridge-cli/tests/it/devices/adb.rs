//! adb against a stand-in: a script that has a real shell run what a phone's shell would.

use super::{job, office_at, says, steps};
use crate::support::Office;

/// A dense screen of 1080 by 2560.
pub(super) const SCREEN: &str = r#"<hierarchy>
  <node class="android.widget.TextView" text="Welcome" bounds="[0,0][1080,200]"/>
  <node class="android.widget.EditText" text="old" resource-id="shop:id/note" focused="true" bounds="[0,200][1080,400]"/>
  <node class="android.widget.EditText" password="true" resource-id="shop:id/pin" bounds="[0,400][1080,600]"/>
  <node class="android.widget.Button" content-desc="Order" clickable="true" bounds="[0,1000][1080,1200]"/>
</hierarchy>"#;

pub(super) fn screenshot() -> Vec<u8> {
    let mut png = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(270, 640).write_to(&mut png, image::ImageFormat::Png).unwrap();
    png.into_inner()
}

fn office(job: &str) -> Office {
    let office = office_at(
        "",
        &format!(
            "video = false\n[devices.adb]\nprogram = './adb'\nsettle = '1ms'\norigins = ['shop:']{job}"
        ),
    );
    office.write("screen.xml", SCREEN);
    std::fs::write(office.path("screen.png"), screenshot()).unwrap();
    office.script("adb", r#"cd "${0%/*}"
        log() { printf '[%s]' "$@" >> log; echo >> log; }
        am() { log am "$@"; }; wm() { echo "Physical size: 1080x2560"; }
        monkey() { case "$*" in *'--pct-syskeys 0'*) log monkey "$2" ;; *) return 251 ;; esac; }
        input() {
          log input "$@"
          case "$*" in text*) printf %s "$2" | tr -d '"' | sed 's/%s/ /g' >> typed ;; esac
        }
        # The first dump meets a transition: it writes nothing, and exits with 0.
        uiautomator() {
          [ -e idle ] || { : > idle; : > typed; return 0; }
          sed "s|text=\"old\"|text=\"old$(command cat typed)\"|" screen.xml > dump.xml
        }
        case "$1 $3" in
          devices*) printf 'List of devices attached\nstand-in-%s device model:Pixel_8\nother offline\n' "${PWD##*/}" ;;
          *exec-out) cat screen.png ;;
          *shell) script=$(cat); cat() { command cat dump.xml; }; rm() { command rm -f dump.xml; }; eval "$script" ;;
        esac"#);
    office
}

#[test]
fn commands_arrive_exactly_and_no_shell_reads_their_text() {
    let script = [
        "clear text = 'note'",
        r#"type text = "it's \"5%s\" $(touch hacked); ok""#,
        "type into = 'pin', text = 'hunter2-is-long'",
        "tap text = 'Order'",
        "tap x = 135, y = 320",
        "scroll direction = 'down'",
        "press key = 'Control+A'",
        "back ",
        "wait text = 'Welcome'",
        "open url = 'shop://basket?a=1&b=2'",
    ];
    let office = office(&job(
        "j",
        "adb:com.shop",
        &script,
        "device_queries = ['pixel 8']\nexpect = [{ screen = 'text', equals = 'Welcome' }]",
    ));
    let record = office.record("j", 0);
    assert_eq!(steps(&record, "showed")[0]["elements"][3]["at"], bridge_core::json!([135, 275]));
    let log = office.read("log").into();
    for words in [
        "[monkey][com.shop]",
        "[input][keycombination][113][29]\n[input][keyevent][KEYCODE_BACK]",
        "[KEYCODE_MOVE_END][KEYCODE_DEL][KEYCODE_DEL][KEYCODE_DEL]\n",
        "[input][text][it's%s\"5%]\n[input][text][s\"%s$(touch%shacked);%sok]",
        "[input][tap][540][1100]\n[input][tap][540][1280]\n[input][swipe][540][1920][540][640]",
        "[-d][shop://basket?a=1&b=2]\n[am][force-stop][com.shop]",
    ] {
        says(&log, words);
    }
    assert!(!office.path("hacked").exists() && !office.stored().contains("hunter2-is-long"));
}

#[test]
fn what_adb_cannot_do_is_said_clearly() {
    let jobs = job("accents", "adb:", &["type text = 'Žluťoučký'"], "")
        + &job("absent", "adb:", &[], "device_queries = ['other']");
    let office = office(&jobs);
    says(&office.record("accents", 4)["reason"], "adb can type only printable ASCII");
    says(&office.record("absent", 4)["reason"], "no attached device matches `other`");
    assert!(!office.path("log").exists());
}

#[test]
fn two_actors_on_one_phone_are_refused() {
    let with = "with = { bob = ['device.tap'] }\n[actors.bob]\npermit = ['*']";
    let office = office(&job("j", "adb:", &["tap text = 'Order'"], with));
    office.bridge("check").exits(2).tells("one actor at a time, so `bob` would wait for ever");
}

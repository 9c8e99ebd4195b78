//! Devices for Bridge, one feature each.
//!
//! | Feature | Schemes | Is |
//! |---|---|---|
//! | `browser` | `browser:URL` | Chromium over the DevTools protocol |
//! | `webdriver` | `webdriver:URL`, `appium:APP` | any WebDriver or Appium server |
//! | `browserstack` | `browserstack:APP`, `browserstack:URL` | BrowserStack's devices |
//! | `adb` | `adb:PACKAGE` | an attached Android device |
//! | `relay` | `relay = true` on a job | a socket that the application connects to |
//! | `video` | | the camera, on ffmpeg |
//!
//! Add them to the registry that loads a project: `registry.or_devices_of(bridge_devices::registry())`.
// What the features share is whole only with all of them.
#![cfg_attr(not(feature = "all"), allow(dead_code))]

#[cfg(feature = "adb")]
mod adb;
#[cfg(any(feature = "adb", feature = "webdriver"))]
mod app;
#[cfg(feature = "browser")]
mod browser;
#[cfg(feature = "browserstack")]
mod browserstack;
mod exclusive;
mod faults;
#[cfg(any(feature = "browser", feature = "relay", feature = "webdriver"))]
mod http;
mod origins;
#[cfg(any(feature = "browser", feature = "webdriver"))]
mod page;
#[cfg(any(feature = "adb", feature = "browser", feature = "webdriver"))]
mod picture;
#[cfg(feature = "relay")]
mod relay;
mod temp_folder;
#[cfg(feature = "video")]
mod video;
#[cfg(feature = "webdriver")]
mod webdriver;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bridge_core::Registry;

#[allow(unused_imports, reason = "each feature uses some")]
use faults::{disconnected, is_miss, not_found, perform, rejected, unsupported};

#[cfg(feature = "adb")]
pub use adb::Adb;
#[cfg(feature = "browser")]
pub use browser::Browser;
#[cfg(feature = "browserstack")]
pub use browserstack::BrowserStack;
#[cfg(feature = "relay")]
pub use relay::Relay;
#[cfg(feature = "video")]
pub use video::Ffmpeg;
#[cfg(feature = "webdriver")]
pub use webdriver::WebDriver;

/// For how long a step waits for its element.
const DEFAULT_WAIT: Duration = Duration::from_secs(10);

/// Every scheme that this build has, and its camera.
pub fn registry() -> Registry {
    let registry = Registry::new();
    #[cfg(feature = "browser")]
    let registry = registry.with_device("browser", Browser::read);
    #[cfg(feature = "webdriver")]
    let registry = registry
        .with_device("webdriver", WebDriver::read_for_pages)
        .with_device("appium", WebDriver::read_for_apps);
    #[cfg(feature = "browserstack")]
    let registry = registry.with_device("browserstack", BrowserStack::read);
    #[cfg(feature = "adb")]
    let registry = registry.with_device("adb", Adb::read);
    #[cfg(feature = "relay")]
    let registry = registry.with_device(bridge_core::device::RELAY, Relay::read);
    #[cfg(feature = "video")]
    let registry = registry.with_camera(Ffmpeg::new());
    std::convert::identity(registry)
}

/// A lease must go back even after a panic has poisoned the lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

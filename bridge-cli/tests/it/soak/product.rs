//! A product with two tenants that counts their tokens, behind a gateway that fails.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Json;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse as _, Response};
use bridge_core::json;

/// The gateway has lost its product for the start of each period.
const PERIOD_MS: u128 = 1500;
const AWAY_MS: u128 = 150;

#[derive(Clone)]
pub(super) struct Product(pub(super) Arc<Mutex<State>>);

pub(super) struct State {
    /// The lease's key of each live token, by its tenant and what revokes it.
    pub(super) live: HashMap<(String, String), String>,
    pub(super) issued: usize,
    /// How often it has struck in each way.
    pub(super) strikes: BTreeMap<&'static str, usize>,
    pub(super) is_calm: bool,
    started: Instant,
    random: fastrand::Rng,
}

impl Product {
    pub(super) fn start() -> (Self, String) {
        let product = Self(Arc::new(Mutex::new(State {
            live: HashMap::new(),
            issued: 0,
            strikes: BTreeMap::new(),
            is_calm: false,
            started: Instant::now(),
            random: fastrand::Rng::with_seed(1),
        })));
        let state = Arc::clone(&product.0);
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap| {
            let admin = headers.get("authorization").and_then(|value| value.to_str().ok());
            state.lock().unwrap().through_gateway(&method, uri.path(), admin.unwrap_or_default())
        };
        (product, crate::support::serve(axum::Router::new().fallback(answer)))
    }

    pub(super) fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl State {
    pub(super) fn strike(&mut self, way: &'static str) {
        *self.strikes.entry(way).or_default() += 1;
    }

    fn through_gateway(&mut self, method: &Method, path: &str, admin: &str) -> Response {
        let now = self.started.elapsed().as_millis();
        if !self.is_calm && now % PERIOD_MS < AWAY_MS {
            self.strike("gateway errors");
            return match now / PERIOD_MS % 3 {
                0 => {
                    (StatusCode::NOT_FOUND, Json(json!({ "message": "no route" }))).into_response()
                }
                1 => (StatusCode::NOT_FOUND, "404 page not found").into_response(),
                _ => StatusCode::BAD_GATEWAY.into_response(),
            };
        }
        let answer = self.answer(method, path, admin);
        if !self.is_calm && method != Method::GET && self.random.u8(..50) == 0 {
            self.strike("lost answers");
            return StatusCode::GATEWAY_TIMEOUT.into_response();
        }
        answer
    }

    fn answer(&mut self, method: &Method, path: &str, admin: &str) -> Response {
        let tenant = admin.strip_prefix("Bearer admin-of-").unwrap_or_default().to_owned();
        let is_gone = match (method.as_str(), &Vec::from_iter(path.split('/'))[1..]) {
            ("GET", _) => return Json(json!({ "count": 40 })).into_response(),
            ("PUT", ["main", "keys", key]) => {
                self.issued += 1;
                let id = format!("id{}", self.issued);
                let name = if tenant == "south" { id.clone() } else { (*key).to_owned() };
                self.live.insert((tenant, name), (*key).to_owned());
                let token = format!("{:032x}", self.random.u128(..));
                return Json(json!({ "id": id, "token": token })).into_response();
            }
            ("DELETE", ["main", "keys", name]) => {
                self.live.remove(&(tenant, (*name).to_owned())).is_some()
            }
            _ => false,
        };
        if is_gone { StatusCode::NO_CONTENT } else { StatusCode::NOT_FOUND }.into_response()
    }
}

//! `[oracle.NAME]` with a `call`: a tool that is asked under the project's secrets.

use std::sync::Arc;

use bridge_core::capability::{self, Args, Identity, Signature, Site};
use bridge_core::check::Path;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait};
use serde::Deserialize;

use super::call::Call;
use super::{CALL, Server};
use crate::tables::params::{Params, asked};
use crate::tables::step::entries_with;

pub(super) struct Oracle {
    server: Arc<Server>,
    questions: Vec<Question>,
}

struct Question {
    signature: Signature,
    params: Params,
    call: Call,
    value: Path,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(default)]
    about: String,
    #[serde(default = "Path::root")]
    value: Path,
}

impl Oracle {
    /// `None` if no question is a call.
    pub(super) fn read(
        table: &Section,
        server: &Arc<Server>,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        let read = |(name, at): (String, Section)| {
            let params = Params::read(&at, refusals);
            let known = params.placeholders(server.admin.placeholders().with_actor());
            let keys = at.without(Params::KEYS).without(Call::KEYS).read_partial(refusals);
            let (call, Keys { about, value }) = Call::read(&at, &known, refusals).zip(keys)?;
            let signature = params.signature_using(&name, &about, &call.args.names());
            Some(Question { signature, params, call, value })
        };
        let questions: Vec<_> = entries_with(table, CALL).filter_map(read).collect();
        (!questions.is_empty()).then(|| Self { server: Arc::clone(server), questions })
    }
}

#[async_trait]
impl capability::Oracle for Oracle {
    fn questions(&self) -> Vec<Signature> {
        self.questions.iter().map(|question| question.signature.clone()).collect()
    }

    async fn ask(
        &self,
        site: &Site,
        who: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault> {
        let Question { call, value, .. } =
            asked(&self.questions, (question, args), |one| (&one.signature, &one.params))?;
        let values = self.server.admin.values(site)?.with_actor(who).with("args", args.clone());
        let door = self.server.admin_door(site, Some(who)).await?;
        let result = call.send(&self.server, &door, site.scope(), &values).await?;
        if !result.ok {
            return Err(Fault::ours(call.quote(&result)));
        }
        let nothing = || Fault::ours(format!("{}; `{value}` matches nothing", call.quote(&result)));
        value.select(&result.body).ok_or_else(nothing)
    }
}

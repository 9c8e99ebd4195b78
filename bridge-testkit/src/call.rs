//! The names of the calls that the driver awaits.

use std::fmt;

/// A call that the driver makes to an integration, an agent or a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Call {
    /// [`Target::health`](bridge_core::capability::Target::health)
    Health,
    /// [`Actors::find`](bridge_core::capability::Actors::find)
    FindAccount,
    /// [`Actors::create`](bridge_core::capability::Actors::create)
    CreateAccount,
    /// [`Actors::align`](bridge_core::capability::Actors::align)
    AlignAccount,
    /// [`Retire::retire`](bridge_core::capability::Retire::retire)
    RetireAccount,
    /// [`Credentials::issue`](bridge_core::capability::Credentials::issue)
    Issue,
    /// [`Credentials::revoke`](bridge_core::capability::Credentials::revoke)
    Revoke,
    /// [`Tools::list`](bridge_core::capability::Tools::list)
    ListTools,
    /// [`Tools::call`](bridge_core::capability::Tools::call)
    Tool,
    /// [`Conversation::open`](bridge_core::capability::Conversation::open)
    Connect,
    /// [`Channel::send`](bridge_core::capability::Channel::send)
    Send,
    /// [`Channel::receive`](bridge_core::capability::Channel::receive)
    Receive,
    /// [`Channel::close`](bridge_core::capability::Channel::close)
    HangUp,
    /// [`Oracle::ask`](bridge_core::capability::Oracle::ask)
    Ask,
    /// [`Publish::publish`](bridge_core::capability::Publish::publish)
    Publish,
    /// [`Agent::disclose`](bridge_core::agent::Agent::disclose)
    Disclose,
    /// [`Agent::start`](bridge_core::agent::Agent::start)
    StartAgent,
    /// [`Player::next`](bridge_core::agent::Player::next)
    NextMove,
    /// [`RunRecorder::open`](bridge_core::store::RunRecorder::open)
    OpenRecord,
    /// [`RunRecorder::append`](bridge_core::store::RunRecorder::append)
    Append,
    /// [`History::entries`](bridge_core::store::History::entries)
    ReadEntries,
    /// [`History::summary`](bridge_core::store::History::summary)
    ReadSummary,
    /// [`History::summaries`](bridge_core::store::History::summaries)
    ListRuns,
    /// [`History::remove`](bridge_core::store::History::remove)
    RemoveRuns,
    /// [`Ledger::mark`](bridge_core::store::Ledger::mark)
    Mark,
    /// [`Ledger::update`](bridge_core::store::Ledger::update)
    UpdateMarker,
    /// [`Ledger::clear`](bridge_core::store::Ledger::clear)
    ClearMarker,
    /// [`Ledger::markers`](bridge_core::store::Ledger::markers)
    ListMarkers,
    /// [`Ledger::orphans`](bridge_core::store::Ledger::orphans)
    ListOrphans,
    /// [`Documents::get`](bridge_core::store::Documents::get)
    GetDocument,
    /// [`Documents::list`](bridge_core::store::Documents::list)
    ListDocuments,
    /// [`Documents::put`](bridge_core::store::Documents::put)
    PutDocument,
    /// [`Documents::swap`](bridge_core::store::Documents::swap)
    SwapDocument,
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Health => "target.health",
            Self::FindAccount => "actors.find",
            Self::CreateAccount => "actors.create",
            Self::AlignAccount => "actors.align",
            Self::RetireAccount => "actors.retire",
            Self::Issue => "credentials.issue",
            Self::Revoke => "credentials.revoke",
            Self::ListTools => "tools.list",
            Self::Tool => "tools.call",
            Self::Connect => "conversation.open",
            Self::Send => "conversation.send",
            Self::Receive => "conversation.receive",
            Self::HangUp => "conversation.close",
            Self::Ask => "oracle.ask",
            Self::Publish => "publish",
            Self::Disclose => "agent.disclose",
            Self::StartAgent => "agent.start",
            Self::NextMove => "agent.next",
            Self::OpenRecord => "store.open",
            Self::Append => "store.append",
            Self::ReadEntries => "store.entries",
            Self::ReadSummary => "store.summary",
            Self::ListRuns => "store.summaries",
            Self::RemoveRuns => "store.remove",
            Self::Mark => "store.mark",
            Self::UpdateMarker => "store.update",
            Self::ClearMarker => "store.clear",
            Self::ListMarkers => "store.markers",
            Self::ListOrphans => "store.orphans",
            Self::GetDocument => "store.get",
            Self::ListDocuments => "store.list",
            Self::PutDocument => "store.put",
            Self::SwapDocument => "store.swap",
        })
    }
}

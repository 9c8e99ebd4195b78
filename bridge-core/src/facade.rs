//! The public paths. Definitions live in the private layers, which may be rearranged freely.

pub mod agent {
    //! Who plays the actor: a [`Script`], a model, a closure, or an [`Agent`] of your own.
    //!
    //! An agent returns [`Action`]s as data and never holds a capability, so whatever it asks for goes
    //! through the gate. It is never shown the checks or a secret.

    pub use crate::data::{
        Action, Answer, Briefing, Claim, Disclosure, Move, Observation, Price, Profile, Script,
        Usage,
    };
    pub use crate::data::{ScriptStep, Selector};
    pub use crate::ports::{Agent, Player, from_fn};
}

pub mod blob {
    //! Pictures, sound and video. A record holds a [`Blob`], and the bytes are kept in [`Blobs`].

    pub use crate::data::Blob;
    pub use crate::ports::{Album, Blobs, FolderBlobs, MemoryBlobs, PREFIX};
}

pub mod capability {
    //! What an integration can do with its product: one trait for each capability.
    //!
    //! Only [`Target`] is required. An [`Integration`](crate::Integration) leaves out what its product
    //! does not have, and a job that needs it is refused when it is defined.
    //!
    //! | Trait | Answers | Is given |
    //! |---|---|---|
    //! | [`Target`] | Is the product up? | [`Site`] |
    //! | [`Actors`], [`Retire`] | Which account is this actor's? | [`Site`] |
    //! | [`Credentials`] | A credential for one run, and its revocation | [`Site`] |
    //! | [`Oracle`] | What does the product really hold? | [`Site`] |
    //! | [`Tools`] | What can an actor do? | [`Visit`] |
    //! | [`Conversation`] | What does the product say? | [`Visit`] |
    //! | [`Publish`] | Where does finished work land? | [`Visit`] |
    //!
    //! A [`Site`] holds the project's secrets and a [`Visit`] holds only the run's own credential, so
    //! work done for an actor cannot borrow an administrator's rights by accident.
    //!
    //! Three rules hold for every method:
    //!
    //! - One value serves many runs at once. Keep what belongs to a run in its [`Scope`].
    //! - The driver may drop the future at any await, on a time limit or a cancel.
    //! - Clean-up may run on another tokio runtime than the work did, so do not keep connections that
    //!   die with the runtime that made them.

    pub use crate::data::{
        Args, Artifact, CallStatus, Health, HttpRequest, Identity, Param, Reply, Route, Signature,
        ToolCall, ToolResult,
    };
    pub use crate::ports::{
        Actors, CallReporting, Catalog, Channel, Conversation, Credentials, Issued, Medium, Oracle,
        Publish, Retire, Scope, Site, Target, Tools, TypedTools, Visit,
    };
}

pub mod check {
    //! Checks: one subject and one matcher, as data.
    //!
    //! A job's `given` checks decide whether a test is fair, and its `expect` checks decide the
    //! outcome. The values they compare with are [`Sealed`] before the first step.
    //!
    //! ```
    //! use bridge_core::check::{any_reply, oracle, result};
    //!
    //! let fair = oracle("articles").arg("title", "Globex").at_least(1);
    //! let told = any_reply().contains(oracle("terms").arg("vendor", "Globex"));
    //! let found = result("search").path("$.items[*].title").contains("Globex");
    //! assert_eq!(found.to_string(), r#"the result of `search` at $.items[*].title contains "Globex""#);
    //! ```

    pub use crate::data::{
        Check, Judged, Matcher, Operand, Path, Question, Sealed, Selection, Subject, Timing, Which,
        all_replies, any_reply, called, is_error_report, last_reply, oracle, result, screen,
        screen_part, shown, status, this_step, timing,
    };
}

pub mod device {
    //! What an actor sits in front of: a browser, a phone, a session with an engine.
    //!
    //! A job names a device by a URI. The [`Scheme`] of that name leases a [`Device`] for each run,
    //! which has a [`Screen`], a [`Conversation`](crate::capability::Conversation), or both. Its
    //! [`Command`]s are tools like any other, and pass the same gate.

    pub use crate::data::{
        Attachment, Command, Direction, Element, Extra, Key, Keystroke, Operation, Picture,
        Problem, ProblemKind, ScreenPart, Spot, View,
    };
    pub use crate::ports::{Camera, Device, Film, Offer, RELAY, Scheme, Screen, Side, Wanted};
}

pub mod evaluate {
    //! Scoring a run after its episode.
    //!
    //! An evaluation is an annotation. It decides an outcome only where the job names its evaluator as
    //! the judge, and never over a failed check.

    pub use crate::data::{Assessment, Evaluation};
    pub use crate::ports::Evaluator;
}

pub mod file {
    //! Reading the files that users write, with errors that point at a line.
    //!
    //! An integration that takes settings reads them through a [`Section`], and so gets the same
    //! messages as the project file itself: every unknown key at once, each with its nearest match.

    pub use crate::base::{duration, read_text};
    pub use crate::define::Section;
}

pub mod fleet {
    //! Placement on a fleet: one process opens the records, and workers that share its store run them.
    //!
    //! The store holds what each run is to do, and the [`Fleet`] carries only [`Ticket`]s, which refer
    //! to it. The rules are here; the queue behind them is the fleet's.
    //!
    //! ```text
    //! sender:  submit ─ open the records ─ Fleet::send ─ disown ─ follow
    //! worker:  tickets ─ claim ─ run ─ finalize
    //! ```

    // A type alias would break `use Parting::*`.
    #[doc(hidden)]
    pub use crate::ops::ExitReason as Parting;
    #[doc(hidden)]
    #[expect(deprecated)]
    pub use crate::ops::{Consigned, Consignment, WoundUp};
    pub use crate::ops::{
        ExitReason, Finalized, Fleet, Needs, Submission, Submitted, Terms, Ticket,
    };
}

pub mod habit {
    //! How real people type and behave, as seeded code that works on any agent.
    //!
    //! A model that is told to be sloppy stays polite and complete. So habits act on what an agent has
    //! decided, after the gate and before the product, and the record keeps both versions.

    pub use crate::data::{Fact, Habits, Persona};
}

pub mod lease {
    //! Things that must be given back: a credential, a child process, a device.
    //!
    //! The driver mints a key and makes a [`Marker`] durable *before* it asks for the thing, so a crash
    //! at any moment leaves a name to revoke. A run gives its leases back on every exit that it lives
    //! to see, and [`Bridge::sweep`](crate::Bridge::sweep) covers the others.

    pub use crate::data::{Ending, Lease, Marker, Place, Return, Revocation};
    pub use crate::ops::Swept;
    pub use crate::ports::Lessor;
}

pub mod project {
    //! One use of an integration: an address, references to secrets, actors and jobs.

    pub use crate::data::OutputKind;
    pub use crate::define::{
        Actor, Budget, Data, Decider, Hours, Job, Limits, Project, Row, Schedule, Skill,
    };
}

pub mod record {
    //! What a run leaves behind.
    //!
    //! A run appends [`Entry`]s and never rewrites one, so a run that was killed still opens. A
    //! [`Record`] is all of a run's entries folded together, and a [`Summary`] is the part of it that
    //! lists, the journal and statistics need.

    pub use crate::base::{Handle, NotAHandle, Outcome, Verdict};
    #[doc(hidden)]
    #[expect(deprecated)]
    pub use crate::data::Sighting;
    pub use crate::data::check_format;
    pub use crate::data::{
        Author, Basis, Closing, Conditions, Deed, Diagnosis, Entry, Errand, FORMAT, Flag, How,
        Labels, Occurrence, Opening, Preparation, Record, SkillStamp, Step, Summary, Who,
    };
}

pub mod review {
    //! Drawing conclusions from many runs: findings, rates, replays, and what to keep.
    //!
    //! Replays repeat a run that is already counted, so the journal and the statistics leave them out.

    pub use crate::ops::{
        Access, Change, Comparison, Extent, Finding, Latency, Pruned, Rates, Replay, Retention,
        Shrunk, Sight, Stats, Status, markdown,
    };
}

pub mod store {
    //! Where records, leases and small documents are kept.
    //!
    //! A [`Store`] is four traits: the [`RunRecorder`] that a run appends to, the [`History`] that
    //! reads it back, the [`Ledger`] of leases, and [`Documents`]. `bridge-testkit` has a conformance
    //! suite for them.
    //!
    //! Put [`#[async_trait]`](crate::async_trait) on each `impl`, and write `async fn`. [`check_append`],
    //! [`Summary::new`](crate::record::Summary::new), [`Summary::absorb`](crate::record::Summary::absorb)
    //! and [`Query::matches`] hold the rules that every store shares.
    //! Lists are in the order of writing, whatever the timestamps say.
    //!
    //! Each value of a store is an **owner**: it owns the runs it opens and the markers it writes. It is
    //! alive until it is dropped or its process dies, and other owners must be able to tell, by a held
    //! file lock or a heartbeat and never by a process id.
    //!
    //! Calls come from any tokio runtime, and a future may be dropped at any await. A write then either
    //! happens whole or not at all, and does not overtake a later write.

    pub use crate::base::StoreError;
    pub use crate::data::Query;
    pub use crate::ops::{Moved, Pages};
    pub use crate::ports::{
        Documents, History, Ledger, MemoryStore, RunRecorder, Store, check_append,
    };
}

pub mod voice {
    //! Sound: [`Audio`], speaking and listening, and the turn-taking of a [`Call`].
    //!
    //! With a [`Speaker`] and a [`Listener`] in its project, any agent can hold a spoken conversation.
    //! The record keeps what was meant, what was heard, and the audio of both sides.

    pub use crate::data::Audio;
    pub use crate::ports::{Call, Ear, Listener, Mouth, Speaker, Turns};
}

pub mod session {
    //! Actors that your own code directs: a [`Session`] for one, call by call, and a
    //! [`Procedure`] for several as one job.

    pub use crate::ports::{Procedure, Response, Session, Team, Undo};
}

//! What an organisation's telemetry leaves unknown, each with the variable that would show it.

use super::otlp::MODE_ATTRIBUTE;
use crate::finding::facts;
use crate::units::{grouped, quantity};

facts! {
    pub enum TelemetryFact {
        #[display("The team is unknown for {} of {}, which lack the attribute `{attribute}`. Set \
                   OTEL_RESOURCE_ATTRIBUTES={attribute}=NAME for each team, or name another with --team-attribute.",
            grouped(*sessions as u64), quantity(*of_sessions, "session"))]
        TeamsNotReported { sessions: usize, of_sessions: usize, attribute: String },
        #[display("The server is unknown for {} and {}. Set OTEL_LOG_TOOL_DETAILS=1 to have them named. That also sends \
                   shell commands to the collector.", quantity(*calls, "MCP call"), quantity(*connections, "connection"))]
        ServersNotReported { calls: usize, connections: usize },
        #[display("Some requests name no session, so they are billed and not replayed. Set \
                   OTEL_METRICS_INCLUDE_SESSION_ID=true.")]
        SessionsNotReported,
        #[display("The records name no one, so each team counts as one person. Its sessions and its bill are not \
                   affected. Set OTEL_METRICS_INCLUDE_ACCOUNT_UUID=true, and let the collector keep it.")]
        PeopleNotReported,
        #[display("Whether tool search was on is unknown for {}, so both are tried. To settle it, add \
                   {MODE_ATTRIBUTE}=true or false to OTEL_RESOURCE_ATTRIBUTES.", quantity(*sessions, "session"))]
        ModeNotReported { sessions: usize },
        #[display("List prices are used for {} with no cost_usd.", quantity(*requests, "request"))]
        CostsNotReported { requests: usize },
        #[display("Both a transcript and telemetry hold {}, and only the telemetry is counted. That leaves out any \
                   requests from before it was collected.", quantity(*sessions, "session"))]
        TranscriptsReplaced { sessions: usize },
        #[display("Totals are of all {}. Replays take a sample of about {}, spread evenly over their costs, and \
                   savings are scaled up from it.", quantity(*sessions, "session"), grouped(*sample as u64))]
        SessionsSampled { sessions: usize, sample: usize },
    }
}

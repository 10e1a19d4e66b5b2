//! How the client is started, and whose API it calls.

named_enum! {
    pub enum Provider {
        /// Anthropic's API, directly or through a gateway.
        Anthropic = "anthropic",
        /// Amazon Bedrock.
        Bedrock = "bedrock",
        /// Google's Agent Platform (Vertex AI).
        Vertex = "vertex",
        /// Microsoft Foundry, hosted by Anthropic.
        Foundry = "foundry",
        /// Microsoft Foundry, hosted on Azure.
        FoundryAzure = "foundry-azure",
        /// Amazon Bedrock's Mantle endpoint.
        Mantle = "mantle",
        /// The Claude Platform on AWS.
        AnthropicAws = "anthropic-aws",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Entrypoint {
        /// A session in a terminal or an editor.
        #[default]
        Interactive = "interactive" | "cli",
        /// A run of claude -p, or of the Agent SDK with Claude Code's prompt.
        Headless = "headless" | "sdk-cli",
    }
}

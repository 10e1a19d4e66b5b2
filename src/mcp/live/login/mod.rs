//! Signs in by OAuth's authorization-code flow, as the MCP specification describes it. The token lives in
//! memory for one listing, and nothing that Claude Code has stored is read.

mod callback;
mod challenge;
mod discovery;
mod registration;
mod requests;

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use oauth2::basic::BasicClient;
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, PkceCodeChallenge, RedirectUrl, RequestTokenError,
    Scope, TokenResponse, TokenUrl,
};

pub use challenge::Challenge;

use super::Failure;
use crate::mcp::entry::Remote;
use crate::mcp::secrets::Secrets;
use callback::Callback;
use registration::Registration;
use requests::Requests;

/// Sends the user to sign in to the named server, at the given address.
type Invite = fn(server: &str, url: &str);

pub struct Login {
    invite: Invite,
    /// By the port that an entry fixes. Holding the lock keeps the user to one sign-in at a time.
    callbacks: Mutex<HashMap<Option<u16>, Callback>>,
}

/// Carries a [`Failure`] through the `oauth2` crate, which wants an error that can be printed.
#[derive(derive_more::Debug, derive_more::Display)]
#[debug("Unsent")]
#[display("the request failed")]
struct Unsent(Failure);

impl Login {
    pub fn new(invite: Invite) -> Self {
        Self { invite, callbacks: Mutex::default() }
    }

    /// Returns an access token. It, and every other secret of the exchange, is added to `secrets`.
    pub(super) fn sign_in(
        &self,
        server: &str,
        remote: &Remote,
        challenge: &Challenge,
        timeout: Duration,
        secrets: &mut Secrets,
    ) -> Result<String, Failure> {
        let requests = Requests::new(remote, timeout)?;
        let discovered = discovery::discover(&requests, challenge, &remote.oauth)?;
        let authority = &discovered.authority;
        let authorization_url = AuthUrl::from_url(requests.trusted(&authority.authorization_endpoint)?);
        let token_url = TokenUrl::from_url(requests.trusted(&authority.token_endpoint)?);

        let mut callbacks = self.callbacks.lock().unwrap_or_else(PoisonError::into_inner);
        let callback = match callbacks.entry(remote.oauth.callback_port) {
            Entry::Occupied(listening) => listening.into_mut(),
            Entry::Vacant(place) => place.insert(Callback::listen(remote.oauth.callback_port)?),
        };
        let registration = Registration::obtain(&requests, &discovered, &remote.oauth, &callback.url)?;
        let mut client = BasicClient::new(ClientId::new(registration.client_id.clone()))
            .set_auth_uri(authorization_url)
            .set_token_uri(token_url)
            .set_auth_type(registration.auth_type())
            .set_redirect_uri(RedirectUrl::new(callback.url.clone()).expect("the callback's address is a URL"));
        if let Some(secret) = registration.client_secret {
            secrets.add_credential(&secret);
            client = client.set_client_secret(ClientSecret::new(secret));
        }

        let (pkce_challenge, pkce_verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state) = client
            .authorize_url(CsrfToken::new_random)
            .add_scopes(discovered.scopes.iter().cloned().map(Scope::new))
            .add_extra_param("resource", &discovered.resource)
            .set_pkce_challenge(pkce_challenge)
            .url();
        (self.invite)(server, url.as_str());
        let code = callback.wait_for_code(state.secret(), authority.issuer.as_deref())?;
        secrets.add_credential(&code);
        secrets.add_credential(pkce_verifier.secret());

        let tokens = client
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(pkce_verifier)
            .add_extra_param("resource", &discovered.resource)
            .request(&|request| requests.forward(&request).map_err(Unsent))
            .map_err(|error| match error {
                RequestTokenError::Request(Unsent(failure)) => failure,
                error => Failure::Quoting { what: "sign-in gave no token", quote: error.to_string() },
            })?;
        let token = tokens.access_token().secret();
        secrets.add_credential(token);
        Ok(token.clone())
    }
}

impl std::error::Error for Unsent {}

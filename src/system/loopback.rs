//! Pages that only this machine can reach, and the browser that shows them.

use std::error::Error;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

/// The wait for a request's head, and for each further piece of its body.
const READ_PATIENCE: Duration = Duration::from_secs(10);
/// The wait for the browser to take an answer. Working the answer out may take any time.
const WRITE_PATIENCE: Duration = Duration::from_secs(120);
/// Cookies ignore ports, so a request carries those of every other local app. Browsers send up to 256 KiB.
const HEAD_BYTES: usize = 512 << 10;
/// Accepting fails while the process has no file descriptor to spare, until stalled connections time out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Responder = dyn Fn(&Request<Vec<u8>>) -> Response<Vec<u8>> + Send + Sync;
type Fault = Box<dyn Error + Send + Sync>;

/// Answers requests on 127.0.0.1 until the process ends. Without a `port`, any free one is taken.
/// `answer` may block, and sees no more of a body than `most_body_bytes`.
pub fn listen(
    port: Option<u16>,
    most_body_bytes: usize,
    answer: impl Fn(&Request<Vec<u8>>) -> Response<Vec<u8>> + Send + Sync + 'static,
) -> io::Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))))?;
    let address = listener.local_addr()?;
    let answer: Arc<Responder> = Arc::new(answer);
    let accept_all = async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(converse(stream, most_body_bytes, answer.clone()))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(accept_all))?;
    Ok(address)
}

/// A connection serves one request, so that each of its stages has a plain deadline.
async fn converse(stream: TcpStream, most_body_bytes: usize, answer: Arc<Responder>) {
    drop(stream.set_nodelay(true));
    let (answered, mut on_answer) = tokio::sync::mpsc::unbounded_channel();
    let respond = service_fn(move |request: Request<Incoming>| {
        let (answer, answered) = (answer.clone(), answered.clone());
        async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, start_of(body, most_body_bytes).await?);
            let response = tokio::task::spawn_blocking(move || answer(&request)).await?;
            answered.send(())?;
            Ok::<_, Fault>(response.map(Full::<Bytes>::from))
        }
    });
    let mut server = http1::Builder::new();
    server.keep_alive(false).max_buf_size(HEAD_BYTES).timer(TokioTimer::new()).header_read_timeout(READ_PATIENCE);
    let mut connection = tokio::spawn(server.serve_connection(TokioIo::new(stream), respond));
    if on_answer.recv().await.is_some() && timeout(WRITE_PATIENCE, &mut connection).await.is_err() {
        connection.abort();
    }
}

/// The rest is read and dropped, since a browser that is cut off while it sends shows no answer.
async fn start_of(mut body: Incoming, most_bytes: usize) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    while let Some(frame) = timeout(READ_PATIENCE, body.frame()).await? {
        if let Some(piece) = frame?.data_ref() {
            bytes.extend_from_slice(&piece[..piece.len().min(most_bytes - bytes.len())]);
        }
    }
    Ok(bytes)
}

/// Opens an http or https address with `$BROWSER` or the system's opener. There may be neither, so
/// print the address too.
pub fn open_in_browser(url: &str) {
    let url = url.to_owned();
    // A browser that runs in the terminal returns only when it is closed.
    std::thread::spawn(move || drop(webbrowser::open(&url)));
}

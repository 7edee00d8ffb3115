//! Answers GET, one request to a connection, each on a thread of its own.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::error::{Problem, Result, excerpt};

/// For a request to arrive whole, and again for its answer to be taken.
const PATIENCE: Duration = Duration::from_secs(3);
/// For a client to read a refusal, which is lost if its connection is closed on unread data.
const LINGER: Duration = Duration::from_millis(250);
const LONGEST_REQUEST: usize = 16 << 10;
const MOST_HEADERS: usize = 100;
/// With more that have yet to ask, the oldest is turned away, so idle connections cannot keep a scrape out.
const MOST_WAITING: usize = 32;
const MOST_THREADS: usize = 128;

pub(crate) struct Response {
    pub status: &'static str,
    pub content_type: &'static str,
    pub body: Arc<str>,
}

pub(crate) struct Listener(TcpListener);

/// The connections that have yet to ask, by their number.
type Waiting = Mutex<BTreeMap<u64, Arc<TcpStream>>>;

impl Response {
    pub(crate) fn refusal(status: &'static str) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: format!("{status}\n").into() }
    }

    fn head(&self) -> String {
        let Self { status, content_type, body } = self;
        let rest =
            "Allow: GET, HEAD\r\nX-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close";
        format!("HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n{rest}\r\n\r\n", body.len())
    }
}

impl Listener {
    /// A port with no host is on loopback.
    pub(crate) fn bind(address: &str) -> Result<Self> {
        let bound = match address.trim().trim_start_matches(':').parse::<u16>() {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            Err(_) => TcpListener::bind(address.trim()),
        };
        let fix = "give a free port such as 9737, which is on loopback, or HOST:PORT such as 0.0.0.0:9737";
        bound.map(Self).map_err(|error| {
            Problem::new(format!("cannot listen on `{}`: {error}", excerpt(address)), fix).at("--listen")
        })
    }

    pub(crate) fn address(&self) -> Option<SocketAddr> {
        self.0.local_addr().ok()
    }

    /// Never returns. `answer` is given the path.
    pub(crate) fn serve(self, answer: impl Fn(&str) -> Response + Send + Sync + 'static) {
        let shared = Arc::new((Waiting::default(), answer));
        for (stream, number) in self.0.incoming().zip(0..) {
            let Ok(stream) = stream.map(Arc::new) else {
                // It is out of descriptors, and some will soon be closed.
                std::thread::sleep(LINGER);
                continue;
            };
            if Arc::strong_count(&shared) > MOST_THREADS {
                let refusal = Response::refusal("503 Service Unavailable");
                let _ = (&*stream).write_all((refusal.head() + &refusal.body).as_bytes());
                continue;
            }
            let mut waiting = shared.0.lock().unwrap_or_else(PoisonError::into_inner);
            if waiting.len() >= MOST_WAITING {
                waiting.pop_first().into_iter().for_each(|(_, oldest)| _ = oldest.shutdown(Shutdown::Read));
            }
            waiting.insert(number, stream.clone());
            drop(waiting);
            let shared = shared.clone();
            // A client that has gone, or a thread that cannot be started, concerns only that client.
            let _ = std::thread::Builder::new().spawn(move || {
                let request = read_request(&stream);
                shared.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&number);
                let has_body = !matches!(request, Ok((_, false)));
                respond(&stream, &request.map_or_else(Response::refusal, |(path, _)| shared.1(&path)), has_body)
            });
        }
    }
}

fn left_until(deadline: Instant) -> io::Result<Option<Duration>> {
    deadline.checked_duration_since(Instant::now()).map(Some).ok_or(io::ErrorKind::TimedOut.into())
}

/// Gives nothing once the deadline has passed.
fn read_by(mut stream: &TcpStream, buffer: &mut [u8], deadline: Instant) -> Option<usize> {
    stream.set_read_timeout(left_until(deadline).ok()?).and_then(|()| stream.read(buffer)).ok().filter(|&read| read > 0)
}

/// Its path, and whether the body of the answer is wanted; or the status that refuses it.
fn read_request(stream: &TcpStream) -> Result<(String, bool), &'static str> {
    const TOO_LARGE: &str = "431 Request Header Fields Too Large";
    let (mut buffer, mut length, deadline) = (vec![0; LONGEST_REQUEST], 0, Instant::now() + PATIENCE);
    while length < buffer.len() {
        length += read_by(stream, &mut buffer[length..], deadline).ok_or("408 Request Timeout")?;
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&buffer[..length]) {
            Ok(httparse::Status::Partial) => {}
            Ok(_) if matches!(request.method, Some("GET" | "HEAD")) => {
                let path = request.path.and_then(|path| path.split('?').next()).unwrap_or_default();
                return Ok((path.to_owned(), request.method == Some("GET")));
            }
            Ok(_) => return Err("405 Method Not Allowed"),
            Err(httparse::Error::TooManyHeaders) => break,
            Err(_) => return Err("400 Bad Request"),
        }
    }
    Err(TOO_LARGE)
}

fn respond(mut stream: &TcpStream, response: &Response, has_body: bool) -> io::Result<()> {
    let (message, deadline) = (response.head() + if has_body { &response.body } else { "" }, Instant::now() + PATIENCE);
    let mut left = message.as_bytes();
    while !left.is_empty() {
        stream.set_write_timeout(left_until(deadline)?)?;
        left = &left[stream.write(left)?..];
    }
    stream.shutdown(Shutdown::Write)?;
    let (mut unread, deadline) = ([0; 4096], Instant::now() + LINGER);
    while read_by(stream, &mut unread, deadline).is_some() {}
    Ok(())
}

//! Single-request (unary) gRPC over unencrypted HTTP/2, used to call a plugin and to answer calls
//! from the plugin.

use std::io;
use std::net::Ipv4Addr;

use bytes::{BufMut, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::SendRequest;
use h2::server::SendResponse;
use http::{HeaderMap, HeaderValue, Request, Response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use tokio::net::TcpStream;

use crate::core::sys::plugin::{GrpcMethod, PluginCallError, PluginReply};

/// The size of the compression flag and length that precede each message.
const MESSAGE_HEADER_BYTES: usize = 5;
/// The maximum size of a gRPC message. Pulumi uses the same limit.
const MAX_MESSAGE_BYTES: usize = 400 << 20;
const HTTP2_WINDOW_BYTES: u32 = 4 << 20;
const STATUS_HEADER: &str = "grpc-status";
const STATUS_OK: &str = "0";
const STATUS_UNKNOWN: &str = "2";
const STATUS_UNIMPLEMENTED: &str = "12";

#[derive(Clone)]
pub struct GrpcClient {
    sender: SendRequest<Bytes>,
    port: u16,
}

impl GrpcClient {
    pub async fn connect(port: u16) -> io::Result<Self> {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        socket.set_nodelay(true)?;
        let mut builder = h2::client::Builder::new();
        builder
            .initial_window_size(HTTP2_WINDOW_BYTES)
            .initial_connection_window_size(HTTP2_WINDOW_BYTES);
        let (sender, connection) = builder.handshake(socket).await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self { sender, port })
    }

    pub async fn call(self, method: GrpcMethod, message: Bytes) -> PluginReply {
        let request = Request::post(format!("http://127.0.0.1:{}{}", self.port, method.path()))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(())
            .map_err(PluginCallError::failed)?;
        let (response, mut stream) = self.sender.ready().await?.send_request(request, false)?;
        stream.send_data(frame_message(&message), true)?;
        let (head, mut body) = response.await?.into_parts();
        let reply = read_body(&mut body).await?;
        let trailers = body.trailers().await?.unwrap_or(head.headers);
        match trailers.get(STATUS_HEADER).and_then(|status| status.to_str().ok()) {
            Some(STATUS_OK) if reply.len() >= MESSAGE_HEADER_BYTES => {
                Ok(reply.slice(MESSAGE_HEADER_BYTES..))
            }
            Some(STATUS_UNIMPLEMENTED) => Err(PluginCallError::Unimplemented),
            status => Err(PluginCallError::failed(match trailers.get("grpc-message") {
                Some(text) => percent_decode(text.as_bytes()).decode_utf8_lossy().into(),
                None => format!("gRPC status {}", status.unwrap_or("missing")),
            })),
        }
    }
}

impl From<h2::Error> for PluginCallError {
    fn from(_: h2::Error) -> Self {
        Self::Died
    }
}

fn frame_message(message: &[u8]) -> Bytes {
    let mut frame = BytesMut::with_capacity(MESSAGE_HEADER_BYTES + message.len());
    frame.put_u8(0);
    frame.put_u32(message.len() as u32);
    frame.put(message);
    frame.freeze()
}

async fn read_body(body: &mut RecvStream) -> PluginReply {
    let mut received = BytesMut::new();
    while let Some(chunk) = body.data().await.transpose()? {
        body.flow_control().release_capacity(chunk.len())?;
        received.put(chunk);
        if received.len() > MAX_MESSAGE_BYTES {
            return Err(PluginCallError::failed("the plugin's reply is too long"));
        }
    }
    Ok(received.freeze())
}

/// Answers one call with the result of `handle`, which receives the method path and the request
/// message.
pub async fn respond_to_call(
    request: Request<RecvStream>,
    mut responder: SendResponse<Bytes>,
    handle: impl FnOnce(&str, &[u8]) -> PluginReply,
) -> Option<()> {
    let (head, mut body) = request.into_parts();
    let reply =
        handle(head.uri.path(), read_body(&mut body).await.ok()?.get(MESSAGE_HEADER_BYTES..)?);
    let response = Response::builder().header("content-type", "application/grpc").body(()).ok()?;
    let mut stream = responder.send_response(response, false).ok()?;
    let mut trailers = HeaderMap::new();
    let status = match reply {
        Ok(message) => {
            stream.send_data(frame_message(&message), false).ok().and(Some(STATUS_OK))?
        }
        Err(PluginCallError::Failed(why)) => {
            let why = utf8_percent_encode(&why.into_raw_text(), NON_ALPHANUMERIC).to_string();
            trailers.insert("grpc-message", why.parse().ok()?);
            STATUS_UNKNOWN
        }
        Err(_) => STATUS_UNIMPLEMENTED,
    };
    trailers.insert(STATUS_HEADER, HeaderValue::from_static(status));
    stream.send_trailers(trailers).ok()
}

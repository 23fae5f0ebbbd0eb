//! QUIC's settings.

mod nudge;
mod unprotected;

pub use nudge::Nudge;

use crate::Side;
use crate::tunnel::IDLE_TIMEOUT;
use crate::window::MAX_STREAM_WINDOW;
use mctiny_params::MAX_TUNNEL_PAYLOAD_BYTES;
use quinn_proto::{
    ClientConfig, ConnectionId, Endpoint, EndpointConfig, RandomConnectionIdGenerator,
    ServerConfig, TransportConfig, VarInt,
};
use std::sync::Arc;
use std::time::Duration;
use unprotected::Unprotected;

/// What a tunnel can always have in flight, and what it can always take out of order.
pub const LEAST_SEND_WINDOW: usize = 128 << 10;
pub const LEAST_RECEIVE_WINDOW: usize = 256 << 10;
/// The streams that a client can open before it has heard of room for more.
pub const LEAST_STREAMS: usize = 128;
/// It is under the 30 s after which some NATs forget a port.
const KEEP_ALIVE: Duration = Duration::from_secs(20);
/// A client must repeat the server's id to finish the handshake, which shows that it gets the packets
/// for its address. Nothing else needs an id, since each tunnel has an endpoint of its own.
const SERVER_ID_BYTES: usize = 8;

pub fn number(value: usize) -> VarInt {
    VarInt::try_from(value).unwrap_or(VarInt::MAX)
}

pub fn endpoint(side: Side, nudge: &Nudge) -> Endpoint {
    let id_bytes = if side == Side::Server { SERVER_ID_BYTES } else { 0 };
    let mut config = EndpointConfig::new(Arc::new(Unprotected));
    config
        .cid_generator(move || Box::new(RandomConnectionIdGenerator::new(id_bytes)))
        .grease_quic_bit(false)
        .max_udp_payload_size(MAX_TUNNEL_PAYLOAD_BYTES as u16)
        .expect("it is QUIC's least");
    let server = (side == Side::Server).then(|| {
        let mut server = ServerConfig::new(Arc::new(Unprotected), Arc::new(Unprotected));
        server.transport_config(transport(side, nudge)).validation_token.sent(0);
        Arc::new(server)
    });
    Endpoint::new(Arc::new(config), server, false, None)
}

pub fn client(nudge: &Nudge) -> ClientConfig {
    let mut config = ClientConfig::new(Arc::new(Unprotected));
    config
        .transport_config(transport(Side::Client, nudge))
        .initial_dst_cid_provider(Arc::new(|| ConnectionId::new(&[0; SERVER_ID_BYTES])));
    config
}

fn transport(side: Side, nudge: &Nudge) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(number(if side == Side::Server { LEAST_STREAMS } else { 0 }))
        .max_concurrent_uni_streams(number(0))
        .send_window(LEAST_SEND_WINDOW as u64)
        .receive_window(number(LEAST_RECEIVE_WINDOW))
        // It limits a flow. QUIC tells of room only by eighths, and must not hold a TCP stream back.
        .stream_receive_window(number(MAX_STREAM_WINDOW + MAX_STREAM_WINDOW / 8))
        .datagram_receive_buffer_size(None)
        .crypto_buffer_size(unprotected::MAX_MESSAGE_BYTES)
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok())
        .keep_alive_interval((side == Side::Client).then_some(KEEP_ALIVE))
        .mtu_discovery_config(None)
        .congestion_controller_factory(Arc::new(nudge.clone()));
    Arc::new(config)
}

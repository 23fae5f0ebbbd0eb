//! What stands in the place of TLS: no protection, since each datagram is sealed whole.
//!
//! Each end sends two messages of a length and a body. The first has its transport parameters, and the
//! second is empty.

use bytes::BytesMut;
use quinn_proto::crypto::{
    AeadKey, ClientConfig, CryptoError, ExportKeyingMaterialError, HandshakeTokenKey, HeaderKey,
    HmacKey, KeyPair, Keys, PacketKey, ServerConfig, Session, UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{
    ConnectError, ConnectionId, ConnectionIdGenerator, RandomConnectionIdGenerator, Side,
    TransportError, TransportErrorCode,
};
use std::any::Any;
use std::sync::Arc;

pub const MAX_MESSAGE_BYTES: usize = 1 + u8::MAX as usize;
const RESET_TOKEN_BYTES: usize = 16;

pub struct Unprotected;

fn pair<T>(make: impl Fn() -> T) -> KeyPair<T> {
    KeyPair { local: make(), remote: make() }
}

fn keys() -> Keys {
    Keys {
        header: pair(|| Box::new(Unprotected) as _),
        packet: pair(|| Box::new(Unprotected) as _),
    }
}

struct Handshake {
    side: Side,
    own: Vec<u8>,
    peers: Option<TransportParameters>,
    /// The start of the peer's next message.
    unread: Vec<u8>,
    /// How many messages have been read and written, and how many keys given out.
    read: u8,
    written: u8,
    keyed: u8,
}

impl Handshake {
    fn start(side: Side, parameters: &TransportParameters) -> Box<dyn Session> {
        let mut own = Vec::new();
        parameters.write(&mut own);
        own.insert(0, u8::try_from(own.len()).expect("our parameters are short"));
        let (peers, unread) = (None, Vec::new());
        Box::new(Handshake { side, own, peers, unread, read: 0, written: 0, keyed: 0 })
    }
}

impl Session for Handshake {
    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        self.unread.extend_from_slice(bytes);
        let length = self.unread.first().map_or(1, |&length| 1 + usize::from(length));
        if self.unread.len() < length {
            return Ok(false);
        }
        let message = std::mem::take(&mut self.unread);
        match self.read {
            0 if message.len() == length => {
                self.peers = Some(TransportParameters::read(self.side, &mut &message[1..])?);
            }
            1 if message == [0] && self.keyed > 0 => {}
            _ => {
                let (code, reason) = (TransportErrorCode::PROTOCOL_VIOLATION, String::new());
                return Err(TransportError { code, frame: None, reason });
            }
        }
        self.read += 1;
        Ok(false)
    }

    /// A client writes first, and a server gives out its last keys before the client's last message.
    fn write_handshake(&mut self, output: &mut Vec<u8>) -> Option<Keys> {
        let needs = match self.side {
            Side::Client => [(0, 1), (2, 2)],
            Side::Server => [(1, 1), (1, 1)],
        };
        let &(to_write, to_key) = needs.get(usize::from(self.keyed))?;
        if self.written == self.keyed && self.read >= to_write {
            output.extend(if self.written == 0 { std::mem::take(&mut self.own) } else { vec![0] });
            self.written += 1;
        }
        (self.read >= to_key).then(|| {
            self.keyed += 1;
            keys()
        })
    }

    fn is_handshaking(&self) -> bool {
        self.read < 2
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        Ok(self.peers)
    }

    fn initial_keys(&self, _: &ConnectionId, _: Side) -> Keys {
        keys()
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        Some(keys().packet)
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        None
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        None
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        None
    }

    fn early_data_accepted(&self) -> Option<bool> {
        Some(false)
    }

    fn is_valid_retry(&self, _: &ConnectionId, _: &[u8], _: &[u8]) -> bool {
        false
    }

    fn export_keying_material(
        &self,
        _: &mut [u8],
        _: &[u8],
        _: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        Err(ExportKeyingMaterialError)
    }
}

impl ClientConfig for Unprotected {
    fn start_session(
        self: Arc<Self>,
        _: u32,
        _: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn Session>, ConnectError> {
        Ok(Handshake::start(Side::Client, parameters))
    }
}

impl ServerConfig for Unprotected {
    fn initial_keys(&self, _: u32, _: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        Ok(keys())
    }

    fn retry_tag(&self, _: u32, _: &ConnectionId, _: &[u8]) -> [u8; 16] {
        [0; _]
    }

    fn start_session(
        self: Arc<Self>,
        _: u32,
        parameters: &TransportParameters,
    ) -> Box<dyn Session> {
        Handshake::start(Side::Server, parameters)
    }
}

impl PacketKey for Unprotected {
    fn encrypt(&self, _: u64, _: &mut [u8], _: usize) {}

    fn decrypt(&self, _: u64, _: &[u8], _: &mut BytesMut) -> Result<(), CryptoError> {
        Ok(())
    }

    fn tag_len(&self) -> usize {
        0
    }

    fn confidentiality_limit(&self) -> u64 {
        u64::MAX
    }

    fn integrity_limit(&self) -> u64 {
        u64::MAX
    }
}

impl HeaderKey for Unprotected {
    fn decrypt(&self, _: usize, _: &mut [u8]) {}

    fn encrypt(&self, _: usize, _: &mut [u8]) {}

    fn sample_size(&self) -> usize {
        0
    }
}

/// QUIC takes any datagram that ends with a reset token for the end of the connection. Without a
/// tag, a datagram can end with a program's bytes, so the tokens must be unguessable all the same.
/// None is ever sent as a reset, so none has to be made twice.
impl HmacKey for Unprotected {
    fn sign(&self, _: &[u8], token: &mut [u8]) {
        let random = RandomConnectionIdGenerator::new(RESET_TOKEN_BYTES).generate_cid();
        token.copy_from_slice(&random);
    }

    fn signature_len(&self) -> usize {
        RESET_TOKEN_BYTES
    }

    fn verify(&self, _: &[u8], _: &[u8]) -> Result<(), CryptoError> {
        Err(CryptoError)
    }
}

/// No token for a client's address is made, and none is valid.
impl HandshakeTokenKey for Unprotected {
    fn aead_from_hkdf(&self, _: &[u8]) -> Box<dyn AeadKey> {
        Box::new(Unprotected)
    }
}

impl AeadKey for Unprotected {
    fn seal(&self, _: &mut Vec<u8>, _: &[u8]) -> Result<(), CryptoError> {
        Err(CryptoError)
    }

    fn open<'a>(&self, _: &'a mut [u8], _: &[u8]) -> Result<&'a mut [u8], CryptoError> {
        Err(CryptoError)
    }
}

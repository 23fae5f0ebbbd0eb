(* Theorem 6: a tunnel's packet opens, and its nonce shows its counter and its direction. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements EndpointStatements Loops Bytes Lengths Exchange Framing.

(* The first position byte. *)
op side (direction : Direction) : W8.t = W8.of_int (if direction = Direction_Query then 0 else 1).

(* The row's position bytes. *)
lemma tunnel_position direction :
  packet_position_bytes packet_Kind_Tunnel direction = [side direction; W8.of_int 10].
proof. by case: direction; cbv packet_position_bytes packet_row packet_added_row side. qed.

(* An id has its length. *)
lemma size_id chain : size (tunnel_schedule_id chain) = 8.
proof. by rewrite /tunnel_schedule_id /labels_labelled_hash /= size_subrange ?size_hash. qed.

(* So has a counter. *)
lemma size_counter counter : size (integer_bytes counter 6) = 6.
proof. by rewrite integer_bytesE size_mkseq. qed.

(* A counter is read back from wherever its bytes stand. *)
lemma counter_is_read before counter after start :
  is_counter counter => start = size before =>
  integer_at (before ++ integer_bytes counter 6 ++ after) start 6 = counter.
proof.
move=> small ->; apply W8u8.wordP => i hi; rewrite integer_at_byte //; case (i < 6) => low.
+ rewrite -catA nth_cat ifF 1:/# (_ : size before + i - size before = i) 1:/#.
  by rewrite nth_cat size_counter low /= integer_bytesE nth_mkseq 1:/#.
have [positive _] := W64.to_uint_cmp counter.
move: small; rewrite /is_counter W8u8.bits8_div 1:/# /= => small.
have [->|->] /= : i = 6 \/ i = 7 by smt().
+ by rewrite pdiv_small.
by rewrite pdiv_small 1:/#.
qed.

(* The nonce, written out. *)
lemma tunnel_nonceE id counter direction :
  size id = 8 =>
  tunnel_nonce id counter direction
  = id ++ integer_bytes counter 6 ++ nseq 8 W8.zero ++ [side direction; W8.of_int 10].
proof.
move=> sized; rewrite /tunnel_nonce /packet_nonce /= !concatE tunnel_position.
pose prefix := id ++ integer_bytes counter 6 ++ nseq 8 W8.zero.
have length : size prefix = 22 by rewrite !size_cat sized size_counter size_nseq.
have := prefix_at_middle [] prefix [] length; rewrite cats0 /= => ->.
exact join_nonceE.
qed.

(* The counter and the direction can be read from it. *)
lemma tunnel_nonces_differ : theorem_tunnel_nonces_differ.
proof.
move=> chain a b da db ha hb; have sized := size_id chain.
rewrite !tunnel_nonceE // => same; split.
+ have read := counter_is_read (tunnel_schedule_id chain).
  rewrite -(read a (nseq 8 W8.zero ++ [side da; W8.of_int 10]) 8) 2:sized //.
  by rewrite catA same -catA read 2:sized.
move: same; rewrite eqseq_cat; first by rewrite !size_cat !size_counter.
by move=> [_ /= +]; clear; rewrite /side W8.to_uint_eq; case: da; case: db.
qed.

(* The receiver finds each field where the sender put it. *)
lemma tunnel_packet_opens : theorem_tunnel_packet_opens.
proof.
move=> chain direction counter payload small fits.
rewrite /tunnel_seal /= !concatE /tunnel_open /tunnel_id_of /= tunnel_position.
move: (size_id chain); move: (tunnel_schedule_id chain) => id sized.
pose box := secretbox_seal _ _ _; pose position := [side direction; W8.of_int 10].
have boxed : size box = 16 + size payload by rewrite size_secretbox_seal.
pose packet := box ++ id ++ _ ++ position.
have -> /= : size packet = size box + 16 by rewrite !size_cat sized size_counter /#.
have -> /= : !(size box + 16 <= 32 \/ 1232 < size box + 16) by smt().
have -> /= : subrange packet (size box + 14) (size box + 16) = position.
+ by apply subrange_suffix; rewrite !size_cat sized size_counter /#.
have -> /= : subrange packet (size box) (size box + 8) = id.
+ by rewrite /packet -(catA (box ++ id)) subrange_middle ?sized.
rewrite counter_is_read //; first by rewrite size_cat sized.
by rewrite /packet -!catA subrange_prefix // secretbox_opens.
qed.

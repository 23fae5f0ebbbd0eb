(* The spec's XSalsa20 in the kernels' terms: words, places in the matrix, and a run of blocks. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops Bytes Lengths SymmetricStatements SymmetricBasics.

(* ---- The rounds ----------------------------------------------------------------------------- *)
op quarter_place (by_rows q i : int) : int =
  if by_rows = 1 then 4 * q + (q + i) %% 4 else 4 * ((q + i) %% 4) + q.

op quarter_rotation (i : int) : int = if i = 0 then 7 else if i = 1 then 9 else if i =
  2 then 13 else 18.

op [opaque smt_opaque] double_rounds (n : int) (s : W32.t list) : W32.t list =
  for_range 0 n s (fun _ s => row_round (column_round s)).

lemma double_rounds0 s : double_rounds 0 s = s.
proof. by rewrite /double_rounds for_range_empty. qed.

lemma double_roundsS n s :
  0 <= n => double_rounds (n + 1) s = row_round (column_round (double_rounds n s)).
proof. by move=> h; rewrite /double_rounds for_range_last. qed.

lemma roundsE s : rounds s = double_rounds 10 s.
proof. by rewrite /rounds /double_rounds. qed.

(* ---- The matrix, for words of key and of input ---------------------------------------------- *)
op square (k n : int -> W32.t) : W32.t list = [
  nth witness SIGMA 0; k 0; k 1; k 2;
  k 3; nth witness SIGMA 1; n 0; n 1;
  n 2; n 3; nth witness SIGMA 2; k 4;
  k 5; k 6; k 7; nth witness SIGMA 3].

lemma sigma_word offset :
  0 <= offset < 16 /\ offset %% 4 = 0 =>
  BArray16.get32d SymmetricScalar.mctiny_symmetric_scalar__SIGMA offset
    = nth witness SIGMA (offset %/ 4).
proof.
move=> h; rewrite {1}(_ : offset = 4 * (offset %/ 4)) 1:/# BArray16.get32_of_list32 //.
by rewrite /SIGMA (nth_change_dfl witness W32.zero) //= /#.
qed.

op subkey_source (i : int) : int = if i < 4 then 5 * i else i + 2.

op [opaque smt_opaque] subkey_word (k n : int -> W32.t) (i : int) : W32.t =
  nth witness (rounds (square k n)) (subkey_source i).

(* Ten words fix a stream: its subkey, and the end of its nonce. *)
op stream_word (k n : int -> W32.t) (i : int) : W32.t =
  if i < 8 then subkey_word k n i else n (i - 4).

op stream_place (i : int) : int = if i < 8 then 1 + i + 6 * (i %/ 4) else i - 2.

op stream_square (w : int -> W32.t) (counter : W32.t) : W32.t list =
  square w (fun i => if i < 2 then w (8 + i) else if i = 2 then counter else W32.zero).

op [opaque smt_opaque] block_word (s : W32.t list) (i : int) : W32.t =
  nth witness (rounds s) i + nth witness s i.

op byte_of (w : int -> W32.t) (p : int) : W8.t = w (p %/ 4) \bits8 (p %% 4).

(* `bytes` starts with n bytes of the words w. *)
op spells (bytes : W8.t list) (w : int -> W32.t) (n : int) : bool =
  forall p, 0 <= p < n => nth witness bytes p = byte_of w p.

lemma truncate_byte (w : W64.t) k : 0 <= k < 4 => W32.of_int (W64.to_uint w) \bits8 k = w \bits8 k.
proof. by move=> hk; have /= <- := W2u32.bits32_div w 0 _; rewrite // W64_bits32_bits8. qed.

lemma spelled_word bytes w n p :
  spells bytes w n => 0 <= p <= n - 4 => p %% 4 = 0 =>
  W32.of_int (W64.to_uint (integer_at bytes p 4)) = w (p %/ 4).
proof.
move=> h hp aligned; apply W4u8.wordP => k hk.
by rewrite truncate_byte // integer_at_byte // 1:/# ifT 1:/# h 1:/# /byte_of /#.
qed.

lemma initial_stateE key input k n :
  spells key k 32 => spells input n 16 => initial_state key input = square k n.
proof.
move=> hk hn; rewrite /initial_state -mkseq_nseq mkseq_list; beta zeta; rewrite for_range_list /=.
by rewrite !(spelled_word _ _ _ _ hk) // !(spelled_word _ _ _ _ hn).
qed.

lemma spells_words (w : int -> W32.t) n :
  spells (flatten (mkseq (fun i => W4u8.to_list (w i)) n)) w (4 * n).
proof.
move=> p hp; rewrite {1}(divz_eq p 4) (mulzC _ 4) (nth_chunks _ _ 4) 2,3:/#; first by [].
by beta; rewrite (nth_change_dfl W8.zero) 1:W4u8.size_to_list 1:/# W4u8.nth_to_list.
qed.

lemma spells_hsalsa20 key input k n :
  spells key k 32 => spells input n 16 => spells (hsalsa20 key input) (subkey_word k n) 32.
proof.
move=> hk hn p hp; rewrite /hsalsa20 (initial_stateE _ _ k n) //; beta zeta.
rewrite key_atE nth_mkseq // -(spells_words _ 8) //; beta; congr => //.
rewrite /subkey_word; move: (rounds _) => mixed.
by rewrite !for_range_list mkseq_list /subkey_source /flatten.
qed.

lemma spells_block key n w counter :
  0 <= counter < 4294967296 => size n = 8 => spells key w 32 => spells n (fun i => w (8 + i)) 8 =>
  spells (salsa20_block key n (W64.of_int counter))
    (block_word (stream_square w (W32.of_int counter))) 64.
proof.
move=> hc hs hk hn; rewrite /salsa20_block; beta zeta.
have -> : initial_state key (n ++ integer_bytes (W64.of_int counter) 8)
  = stream_square w (W32.of_int counter); last first.
+ move: (stream_square _ _) => s.
  rewrite /spells /byte_of /block_word; move: (rounds s) => mixed.
  rewrite (for_range_append (fun i => W4u8.to_list (nth witness mixed i + nth witness s i))) cat0s.
  exact (spells_words (fun i => nth witness mixed i + nth witness s i) 16).
rewrite /stream_square; apply initial_stateE => // p hp; rewrite nth_cat hs; case (p < 8) => low.
+ by rewrite hn 1:/# /byte_of /= ifT 1:/#.
rewrite integer_bytesE nth_mkseq 1:/# /byte_of /= ifF 1:/#.
have -> : p - 8 = 4 * (p %/ 4 - 2) + p %% 4 by smt().
rewrite -W64_bits32_bits8 1:/#; congr; rewrite W2u32.of_int_bits32_div 1:/#.
case (p %/ 4 = 2) => [-> //|?]; have -> /= : p %/ 4 = 3 by smt().
by rewrite divz_small.
qed.

(* ---- The blocks of a call ------------------------------------------------------------------- *)
op lane_word (a : BArray256.t) (lane i : int) : W32.t = BArray256.get256 a lane \bits32 i.

op lane_stream (keys nonces : BArray256.t) (lane : int) : int -> W32.t =
  stream_word (lane_word keys lane) (lane_word nonces lane).

lemma byte_of_lane a lane p :
  0 <= p < 32 => byte_of (lane_word a lane) p = BArray256.get8 a (32 * lane + p).
proof.
by move=> hp; rewrite /byte_of /lane_word W256_bits32_bits8 1:/# BArray256.get256d_byte /#.
qed.

lemma nth_xsalsa20 keys nonces lane blocks p :
  blocks <= 160 => 0 <= p < 64 * blocks =>
  nth witness
    (xsalsa20 (BArray256.sub keys (32 * lane) 32) (BArray256.sub nonces (32 * lane) 24)
      (64 * blocks)) p
  = byte_of (block_word (stream_square (lane_stream keys nonces lane) (W32.of_int (p %/ 64))))
    (p %% 64).
proof.
move=> hb hp; rewrite xsalsa20E nth_take 1,2:/# {1}(divz_eq p 64) (mulzC (p %/ 64)).
rewrite (nth_chunks _ _ 64) /div_ceil 2,3:/#; first by move=> i _; apply size_salsa20_block.
beta; apply (spells_block _ _ (lane_stream keys nonces lane)); 1,5: smt().
+ by rewrite size_subrange // BArray256.size_sub.
+ move=> q hq; rewrite (spells_hsalsa20 _ _ (lane_word keys lane) (lane_word nonces lane)) //.
  + by move=> r hr; rewrite byte_of_lane // nth_mkseq.
  + by move=> r hr; rewrite byte_of_lane 1:/# nth_subrange // nth_mkseq 1:/#.
  by rewrite /byte_of /lane_stream /stream_word ifT 1:/#.
move=> q hq; rewrite nth_subrange // nth_mkseq 1:/# /= -byte_of_lane 1:/#.
rewrite /byte_of /lane_stream /stream_word /= ifF 1:/#.
by have [-> ->] : (16 + q) %/ 4 = 8 + q %/ 4 - 4 /\ (16 + q) %% 4 = q %% 4 by smt().
qed.

(* Block b of a call is in lane `lane_at`, where it has the number `counter_at`. *)
op [smt_opaque] lane_at (blocks b : int) : int = b %/ blocks.
op [smt_opaque] counter_at (blocks b : int) : int = b %% blocks.

lemma position0 blocks : lane_at blocks 0 = 0 /\ counter_at blocks 0 = 0.
proof. by rewrite /lane_at /counter_at. qed.

lemma position_bounds blocks b :
  0 < blocks => 0 <= b => 0 <= lane_at blocks b <= b /\ 0 <= counter_at blocks b < blocks.
proof.
by move=> h hb; rewrite /lane_at /counter_at divz_ge0 // leq_div 1,2:/# modz_ge0 1:/# ltz_pmod.
qed.

lemma positionE blocks lane counter :
  0 <= counter < blocks =>
  lane_at blocks (lane * blocks + counter) = lane
    /\ counter_at blocks (lane * blocks + counter) = counter.
proof. by move=> h; rewrite /lane_at /counter_at edivz_eq 1:/# emodz_eq 1:/#. qed.

lemma positionS blocks b :
  0 < blocks => 0 <= b =>
  (lane_at blocks (b + 1), counter_at blocks (b + 1))
  = if counter_at blocks b + 1 = blocks then (lane_at blocks b + 1, 0)
    else (lane_at blocks b, counter_at blocks b + 1).
proof.
move=> h hb; have [_ hc] := position_bounds blocks b h hb.
have : b = lane_at blocks b * blocks + counter_at blocks b by apply divz_eq.
move: (lane_at blocks b) (counter_at blocks b) hc => l c hc ->; case (c + 1 = blocks) => last_one.
+ have -> : l * blocks + c + 1 = (l + 1) * blocks + 0 by rewrite -last_one; ring.
  by have [-> ->] := positionE blocks (l + 1) 0 _.
by rewrite -addzA; case: (positionE blocks l (c + 1) _) => [/#|-> ->].
qed.

(* What the kernels' next_block computes. *)
lemma next_position blocks b :
  0 < blocks <= 160 => 0 <= b =>
  let wraps = W64.of_int (counter_at blocks b + 1) = W64.of_int blocks in
  (if wraps then LEA_64 (W64.of_int (lane_at blocks b + 1)) else W64.of_int (lane_at blocks b))
    = W64.of_int (lane_at blocks (b + 1))
  /\ (if wraps then W64.zero else W64.of_int (counter_at blocks b + 1))
    = W64.of_int (counter_at blocks (b + 1)).
proof.
move=> [h ?] hb /=; have ? := position_bounds blocks b h hb; have := positionS blocks b h hb.
by rewrite /LEA_64 eq_small 1,2:/#; case (counter_at blocks b + 1 = blocks) => _ [-> ->].
qed.

op call_square (keys nonces : BArray256.t) (blocks b : int) : W32.t list =
  stream_square (lane_stream keys nonces (lane_at blocks b %% 8))
    (W32.of_int (counter_at blocks b)).

op [opaque smt_opaque] call_stream (keys nonces : BArray256.t) (blocks p : int) : W8.t =
  byte_of (block_word (call_square keys nonces blocks (p %/ 64))) (p %% 64).

(* The first n bytes of the output are done, and nothing else has changed. *)
op xored (before after : global_mem_t) (output input : int) (stream : int -> W8.t) (n : int) :
  bool =
  forall a, after.[a]
  = if output <= a < output + n then stream (a - output) +^ before.[input + (a - output)]
    else before.[a].

lemma xored0 mem output input stream : xored mem mem output input stream 0.
proof. smt(). qed.

lemma xored_64 before mem output input stream n m (w : W64.t) :
  separate_buffers output input => 0 <= n => m = n + 8 => m <= 10240 =>
  xored before mem output input stream n => (forall k, 0 <= k < 8 => w \bits8 k = stream (n + k)) =>
  xored before
    (storeW64 mem (W64.to_uint (W64.of_int (output + n)))
      (w +^ loadW64 mem (W64.to_uint (W64.of_int (input + n))))) output input stream m.
proof.
rewrite /separate_buffers /is_buffer /= => apart hn -> hm ih hw a;
  rewrite !uint_small 1,2:/# get_store64.
case (output + n <= a < output + n + 8) => ha; last by rewrite ih /#.
by rewrite W8u8.xorb8E hw 1:/# loadW64_bits8 1:/# /loadW8 ih /#.
qed.

lemma xored_256 before mem output input stream n m (w : W256.t) :
  separate_buffers output input => 0 <= n => m = n + 32 => m <= 10240 =>
  xored before mem output input stream n =>
    (forall k, 0 <= k < 32 => w \bits8 k = stream (n + k)) =>
  xored before
    (storeW256 mem (W64.to_uint (W64.of_int (output + n)))
      (w +^ loadW256 mem (W64.to_uint (W64.of_int (input + n))))) output input stream m.
proof.
rewrite /separate_buffers /is_buffer /= => apart hn -> hm ih hw a;
  rewrite !uint_small 1,2:/# get_store256.
case (output + n <= a < output + n + 32) => ha; last by rewrite ih /#.
by rewrite W32u8.xorb8E hw 1:/# byte_load256 1:/# ih /#.
qed.

lemma xsalsa20_ensuresP before after output input keys nonces lanes blocks n :
  xsalsa20_requires output input lanes blocks =>
  64 * (lanes * blocks) <= n <= 512 * div_ceil (lanes * blocks) 8 =>
  xored before after output input (call_stream keys nonces blocks) n =>
  xsalsa20_ensures before after output input keys nonces lanes blocks.
proof.
move=> [_ [hl [hb _]]] hn h; split => [lane hlane /=|a ha]; last by rewrite h /#.
rewrite xorE size_mkseq lez_maxr 1:/#; apply eq_in_mkseq => p hp /=.
have -> : lane * (64 * blocks) = 64 * (lane * blocks) by ring.
have ? : 0 <= lane * blocks by apply StdOrder.IntOrder.mulr_ge0 => /#.
have : (lane + 1) * blocks <= lanes * blocks by apply StdOrder.IntOrder.ler_wpmul2r => /#.
rewrite mulzDl /= => ?; rewrite nth_xsalsa20 1,2:/# nth_mkseq //= h ifT 1:/# W8.xorwC.
have -> : output + 64 * (lane * blocks) + p - output = lane * blocks * 64 + p by ring.
rewrite /call_stream /call_square divzMDl // modzMDl.
case: (positionE blocks lane (p %/ 64) _) => [/#|-> ->].
by rewrite (modz_small lane) 1:/# (mulzC _ 64) addzA.
qed.

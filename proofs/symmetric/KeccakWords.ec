(* The spec's SHAKE256 in the kernels' terms: a round lane by lane, and a sponge word by word. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops Bytes SymmetricStatements SymmetricBasics.

(* ---- A round, on a state given as a function from index to lane ----------------------------- *)
op column_parity (a : int -> W64.t) (x : int) : W64.t =
  a x +^ a (x + 5) +^ a (x + 10) +^ a (x + 15) +^ a (x + 20).

op column_effect (a : int -> W64.t) (x : int) : W64.t =
  column_parity a ((x + 4) %% 5) +^ W64.rol (column_parity a ((x + 1) %% 5)) 1.

op [smt_opaque] rho_offset (lane : int) : int = W32.to_uint (nth witness RHO_OFFSETS lane).

(* Pi takes lane k from this column, and row k %% 5. *)
op source_column (k : int) : int = (k %% 5 + 3 * (k %/ 5)) %% 5.

op [smt_opaque] after_pi (a : int -> W64.t) (k : int) : W64.t =
  let source = source_column k + 5 * (k %% 5) in
  W64.rol (a source +^ column_effect a (source_column k)) (rho_offset source).

op [smt_opaque] after_chi (b : int -> W64.t) (k : int) : W64.t =
  b k +^ (invw (b ((k %% 5 + 1) %% 5 + 5 * (k %/ 5))) `&` b ((k %% 5 + 2) %% 5 + 5 * (k %/ 5))).

op after_round (a : int -> W64.t) (round k : int) : W64.t =
  if k = 0 then after_chi (after_pi a) k +^ nth witness ROUND_CONSTANTS round
    else after_chi (after_pi a) k.

lemma thetaE a : theta (mkseq a 25) = mkseq (fun k => a k +^ column_effect a (k %% 5)) 25.
proof.
by rewrite /theta -mkseq_nseq /for_range /range /mkseq -iotaredE /column_effect /column_parity /=.
qed.

lemma rhoE a : rho (mkseq a 25) = mkseq (fun k => W64.rol (a k) (rho_offset k)) 25.
proof.
by rewrite /rho /=; apply for_range_fill; rewrite ?size_mkseq //= => k s hk; rewrite nth_mkseq.
qed.

lemma piE a : pi (mkseq a 25) = mkseq (fun k => a (source_column k + 5 * (k %% 5))) 25.
proof. by rewrite /pi /for_range /range /mkseq -iotaredE /source_column /=. qed.

lemma chiE b : chi (mkseq b 25) = mkseq (after_chi b) 25.
proof. by rewrite /chi /for_range /range /mkseq -iotaredE /after_chi /=. qed.

op [opaque smt_opaque] keccak_rounds (n : int) (s : W64.t list) : W64.t list =
  for_range 0 n s (fun round s => shake_iota (chi (pi (rho (theta s)))) round).

lemma keccak_rounds0 s : keccak_rounds 0 s = s.
proof. by rewrite /keccak_rounds for_range_empty. qed.

lemma keccak_roundsS n s a :
  0 <= n => keccak_rounds n s = mkseq a 25 => keccak_rounds (n + 1) s = mkseq (after_round a n) 25.
proof.
move=> hn; rewrite /keccak_rounds for_range_last // => -> /=; rewrite thetaE rhoE piE /=.
rewrite (eq_in_mkseq _ (after_pi a)).
+ move=> k hk; rewrite /after_pi /=.
  by have -> : (source_column k + 5 * (k %% 5)) %% 5 = source_column k by smt().
by rewrite chiE /shake_iota /= put_mkseq nth_mkseq //; apply eq_in_mkseq => k hk;
  rewrite /after_round /#.
qed.

lemma keccak_fE s : keccak_f s = keccak_rounds 24 s.
proof. by rewrite /keccak_f /keccak_rounds. qed.

lemma size_keccak s : size s = 25 => size (keccak_rounds 24 s) = 25.
proof.
move=> hs; suff : forall n, 0 <= n => size (keccak_rounds n s) = 25 by apply.
elim => [|n hn ih]; first by rewrite keccak_rounds0.
by rewrite (keccak_roundsS n s (nth witness (keccak_rounds n s))) // ?size_mkseq // -ih mkseq_nth.
qed.

lemma pi_target x y k :
  0 <= x < 5 => 0 <= y < 5 => 0 <= k < 25 =>
  (y + 5 * ((2 * x + 3 * y) %% 5) = k) = (source_column k = x /\ k %% 5 = y).
proof.
move=> hx hy; move: k; apply all_range; move: x hx; apply all_range; move: y hy; apply all_range.
by rewrite /source_column.
qed.

lemma after_piE a x y k :
  source_column k = x /\ k %% 5 = y =>
  after_pi a k = W64.rol (a (x + 5 * y) +^ column_effect a x) (rho_offset (x + 5 * y)).
proof. by move=> [<- <-]. qed.

lemma after_chiE b x y :
  0 <= x < 5 =>
  after_chi b (x + 5 * y)
  = (invw (b ((x + 1) %% 5 + 5 * y)) `&` b ((x + 2) %% 5 + 5 * y)) +^ b (x + 5 * y).
proof.
move=> hx; rewrite /after_chi W64.xorwC.
by have [-> ->] : (x + 5 * y) %% 5 = x /\ (x + 5 * y) %/ 5 = y by smt().
qed.

lemma round_constant n :
  0 <= n < 24 =>
  BArray192.get64 SymmetricScalar.mctiny_symmetric_scalar__ROUND_CONSTANTS n
    = nth witness ROUND_CONSTANTS n.
proof.
by move=> hn; rewrite BArray192.get64_of_list64 // (nth_change_dfl W64.zero witness).
qed.

lemma rol0 (w : W64.t) : W64.rol w 0 = w.
proof. by apply W64.wordP => i hi; rewrite W64.rolwE hi /= modz_small. qed.

(* (offset, x, y) after t steps of the kernels' rho_offset. *)
op [smt_opaque] rho_walk (lane t : int) : int * int * int =
  for_range 0 t (0, 1, 0) (fun t (s : int * int * int) =>
    (if s.`2 + 5 * s.`3 = lane then (t + 1) * (t + 2) %/ 2 %% 64 else s.`1, s.`3,
      (2 * s.`2 + 3 * s.`3) %% 5)).

lemma rho_walk0 lane : rho_walk lane 0 = (0, 1, 0).
proof. by rewrite /rho_walk for_range_empty. qed.

lemma rho_walkS lane t offset x y :
  0 <= t => rho_walk lane t = (offset, x, y) =>
  rho_walk lane (t + 1)
  = (if x + 5 * y = lane then (t + 1) * (t + 2) %/ 2 %% 64 else offset, y, (2 * x + 3 * y) %% 5).
proof. by move=> ht; rewrite /rho_walk for_range_last // => ->. qed.

lemma rho_walk24 lane :
  0 <= lane < 25 => (rho_walk lane 24).`1 = rho_offset lane /\ 0 <= rho_offset lane < 64.
proof.
move: lane; apply all_range.
by rewrite /rho_walk /for_range /range -iotaredE /rho_offset /RHO_OFFSETS /=.
qed.

(* ---- The sponge, for a message given as a function from index to word ----------------------- *)
op xor_into (s : W64.t list) (k : int) (w : W64.t) : W64.t list = put s k (nth witness s k +^ w).

(* The state after n words, none of them padded. *)
op [opaque smt_opaque] absorbed (m : int -> W64.t) (n : int) : W64.t list =
  for_range 0 n (nseq 25 W64.zero) (fun n s =>
    let s = xor_into s (n %% 17) (m n) in if n %% 17 = 16 then keccak_rounds 24 s else s).

op padding_mask (len : int) : W64.t = W64.of_int (2 ^ (len %% 8 * 8) - 1).
op padding_suffix (len : int) : W64.t = W64.of_int 31 `<<<` len %% 8 * 8.
abbrev padding_end = W64.of_int 9223372036854775808.

(* The state before word n of a message of len bytes, or past its last word, the final state. *)
op [opaque smt_opaque] sponge (m : int -> W64.t) (len n : int) : W64.t list =
  let last = len %/ 8 in
  if n <= last then absorbed m n
  else keccak_rounds 24 (xor_into (xor_into (absorbed m last) 16 padding_end) (last %% 17)
    ((m last `&` padding_mask len) +^ padding_suffix len)).

lemma sponge0 m len : 0 <= len => sponge m len 0 = nseq 25 W64.zero.
proof. by move=> h; rewrite /sponge /= ifT 1:/# /absorbed for_range_empty. qed.

lemma sponge_word m len n :
  0 <= n < len %/ 8 =>
  sponge m len (n + 1)
  = let s = xor_into (sponge m len n) (n %% 17) (m n) in
    if n %% 17 = 16 then keccak_rounds 24 s else s.
proof.
move=> h; rewrite /sponge /=; have [-> ->] /= : n + 1 <= len %/ 8 /\ n <= len %/ 8 by smt().
by rewrite /absorbed for_range_last 1:/#.
qed.

lemma sponge_last m len n :
  n = len %/ 8 =>
  sponge m len (n + 1)
    = keccak_rounds 24 (xor_into (xor_into (sponge m len n) 16 padding_end) (n %% 17)
    ((m n `&` padding_mask len) +^ padding_suffix len)).
proof. by move=> ->; rewrite /sponge /= ifF 1:/#. qed.

(* The kernels' counters before word n. After the last word, `at` jumps to the loop's bound. *)
op [smt_opaque] cursor (len n : int) (at filled : W64.t) : bool =
  if n <= len %/ 8 then 0 <= n /\ at = W64.of_int n /\ filled = W64.of_int (n %% 17)
  else n = len %/ 8 + 1 /\ at = W64.of_int 160.

lemma cursor0 len : 0 <= len => cursor len 0 W64.zero W64.zero.
proof. by move=> h; rewrite /cursor ifT 1:/#. qed.

lemma cursor_running len n at filled :
  cursor len n at filled => at \ult W64.of_int 160 =>
  0 <= n <= len %/ 8 /\ at = W64.of_int n /\ filled = W64.of_int (n %% 17).
proof. by rewrite /cursor; case (n <= len %/ 8) => |>. qed.

lemma cursor_done len n at filled :
  len < 1280 => cursor len n at filled => !(at \ult W64.of_int 160) => n = len %/ 8 + 1.
proof. by rewrite /cursor; case (n <= len %/ 8) => |> ? ? ?; rewrite ult_small /#. qed.

(* An iteration ends by permuting the state if the block is full. *)
abbrev is_full (filled : W64.t) = W64.of_int 17 \ule filled.

lemma cursor_word len n :
  0 <= n < len %/ 8 =>
  let filled = W64.of_int (n %% 17 + 1) in
  cursor len (n + 1) (W64.of_int (n + 1)) (if is_full filled then W64.zero else filled)
  /\ is_full filled = (n %% 17 = 16).
proof. by move=> h /=; rewrite /cursor ule_small 1,2:/# ifT /#. qed.

lemma cursor_last len n : n = len %/ 8 => cursor len (n + 1) (W64.of_int 160) W64.zero.
proof. by move=> ->; rewrite /cursor ifF 1:/#. qed.

(* What the kernels' last_word_padding computes. *)
lemma padding_words len :
  0 <= len < 1280 =>
  let shift = W8u8.truncateu8
    (((W64.of_int len `&` W64.of_int 7) `<<` W8.of_int 3) `&` W64.of_int 63) in
  (W64.one `<<` shift) - W64.one = padding_mask len
    /\ W64.of_int 31 `<<` shift = padding_suffix len.
proof.
move=> h; rewrite and7 1:/# W64.shl_shlw // W64.shlMP //; have /= -> // := W64.and_mod 6.
rewrite /W8u8.truncateu8 (uint_small (len %% 8 * 8)) 1:/# (modz_small _ 64) 1:/# uint_small 1:/#.
by rewrite !W64.shl_shlw 1,2:/# (W64.shlMP 1) 1:/#.
qed.

(* Word n of the padded message. *)
op padded_word (message : W8.t list) (n : int) : W64.t = integer_at (pad message) (8 * n) 8.

lemma size_pad message : size (pad message) = (size message %/ 136 + 1) * 136.
proof.
by rewrite /pad /= !size_put /resize size_cat size_nseq take_oversize; smt(size_ge0).
qed.

lemma nth_pad message p :
  0 <= p < (size message %/ 136 + 1) * 136 =>
  nth witness (pad message) p
  = (if p < size message then nth witness message p
    else if p = size message then W8.of_int 31 else W8.zero)
    +^ (if p = (size message %/ 136 + 1) * 136 - 1 then W8.of_int 128 else W8.zero).
proof.
have ? := size_ge0 message; rewrite /pad /= /resize take_oversize 1:/#.
pose len := (size message %/ 136 + 1) * 136; pose s := message ++ _.
have hs : size s = len by rewrite size_cat size_nseq /#.
have h : forall q, 0 <= q < len =>
  nth witness s q = if q < size message then nth witness message q else W8.zero.
+ by move=> q hq; rewrite nth_cat; case (q < size message) => // ?; rewrite nth_nseq 1:/#.
move=> hp; rewrite !nth_put ?size_put ?hs 1..3:/# !h 1..3:/# /=.
smt(W8.xorw0_s).
qed.

lemma mask_byte len k :
  0 <= k < 8 => padding_mask len \bits8 k = if k < len %% 8 then W8.onew else W8.zero.
proof.
move=> hk; apply W8.wordP => i hi; rewrite W8u8.bits8iE // W64.of_int_powm1 1:/#.
by case (k < len %% 8) => /= /#.
qed.

lemma suffix_byte len k :
  0 <= k < 8 => padding_suffix len \bits8 k = if k = len %% 8 then W8.of_int 31 else W8.zero.
proof.
move=> hk; apply W8.wordP => i hi; rewrite W8u8.bits8iE // W64.shlwE.
have /= -> // := W64.of_int_powm1 5; have /= low := W8.of_int_powm1 5.
by case (k = len %% 8); rewrite /= ?low /#.
qed.

lemma end_byte k : 0 <= k < 8 => padding_end \bits8 k = if k = 7 then W8.of_int 128 else W8.zero.
proof. by move: k; apply all_range. qed.

lemma padded_wordE message (m : int -> W64.t) n :
  let len = size message in
  (forall p, 0 <= p < len => nth witness message p = m (p %/ 8) \bits8 (p %% 8)) =>
  0 <= n < 17 * (len %/ 136 + 1) =>
  padded_word message n
  = (if n < len %/ 8 then m n
     else if n = len %/ 8 then (m n `&` padding_mask len) +^ padding_suffix len else W64.zero)
    +^ (if n = 17 * (len %/ 136) + 16 then padding_end else W64.zero).
proof.
move=> /= h hn; apply W8u8.wordP => k hk;
  rewrite integer_at_byte // ifT 1:/# nth_pad 1:/# W8u8.xorb8E.
have byte : 8 * n + k < size message => nth witness message (8 * n + k) = m n \bits8 k by smt().
have pair : forall (a b c d : W8.t), a = c => b = d => a +^ b = c +^ d by move=> ? ? ? ? -> ->.
apply pair; last first.
+ by case (n = 17 * (size message %/ 136) + 16) => ?; rewrite ?end_byte // ?W8u8.get_zero /#.
case (n < size message %/ 8) => ?; first smt().
case (n = size message %/ 8) => ?; last by rewrite W8u8.get_zero /#.
rewrite W8u8.xorb8E W8u8.andb8E mask_byte // suffix_byte //.
by case (k < size message %% 8) => ? /=; smt(W8.xorw0_s).
qed.

(* s with the first n words of a block added. *)
op xor_block (s : W64.t list) (w : int -> W64.t) (n : int) : W64.t list =
  mkseq (fun k => if k < n then nth witness s k +^ w k else nth witness s k) 25.

lemma xor_block0 s w : size s = 25 => xor_block s w 0 = s.
proof. by move=> hs; rewrite -{2}(mkseq_nth witness s) hs; apply eq_in_mkseq => /#. qed.

lemma xor_blockS s w n : 0 <= n < 25 => xor_into (xor_block s w n) n (w n) = xor_block s w (n + 1).
proof. by move=> hn; rewrite /xor_into nth_mkseq // put_mkseq; apply eq_in_mkseq => /#. qed.

(* The spec's state after n blocks. *)
op [opaque] blocks_absorbed (message : W8.t list) (n : int) : W64.t list =
  for_range 0 n (nseq 25 W64.zero) (fun b s =>
    keccak_rounds 24 (xor_block s (fun k => padded_word message (17 * b + k)) 17)).

lemma blocks_absorbed0 message : blocks_absorbed message 0 = nseq 25 W64.zero.
proof. by rewrite /blocks_absorbed for_range_empty. qed.

lemma blocks_absorbedS message n :
  0 <= n => blocks_absorbed message (n + 1)
  = keccak_rounds 24 (xor_block (blocks_absorbed message n)
    (fun k => padded_word message (17 * n + k)) 17).
proof. by move=> hn; rewrite /blocks_absorbed for_range_last. qed.

lemma size_blocks_absorbed message n : size (blocks_absorbed message n) = 25.
proof.
rewrite /blocks_absorbed; apply (for_range_keeps (fun (s : W64.t list) => size s = 25)) => /=.
+ by rewrite size_nseq.
by move=> b s _ _; rewrite size_keccak // size_mkseq.
qed.

lemma hash_by_blocks message :
  hash message
  = mkseq
    (fun p => nth witness (blocks_absorbed message (size message %/ 136 + 1)) (p %/ 8) \bits8 (p %% 8)) 32.
proof.
rewrite /hash key_atE /shake256; beta zeta; rewrite size_pad mulzK //.
rewrite (for_range_states (blocks_absorbed message) 0 (size message %/ 136 + 1)).
+ smt(size_ge0).
+ by rewrite blocks_absorbed0.
+ move=> b hb /=; rewrite keccak_fE blocks_absorbedS 1:/#; congr.
  apply (for_range_states (xor_block _ _) 0 17) => //.
  + by rewrite xor_block0 // size_blocks_absorbed.
  by move=> k hk; rewrite -xor_blockS 1:/# /xor_into /padded_word /=
    (_ : 8 * (17 * b + k) = b * 136 + 8 * k) 1:/#.
move: (blocks_absorbed _ _) => s.
by rewrite /div_ceil /subrange /for_range /range /mkseq -iotaredE /=.
qed.

lemma sponge_by_blocks message (m : int -> W64.t) :
  (forall p, 0 <= p < size message => nth witness message p = m (p %/ 8) \bits8 (p %% 8)) =>
  sponge m (size message) (size message %/ 8 + 1)
    = blocks_absorbed message (size message %/ 136 + 1).
proof.
move=> h; have ? := size_ge0 message; have /= word := padded_wordE message m.
have before : forall n, 0 <= n => n <= size message %/ 8 => sponge m (size message) n
  = xor_block (blocks_absorbed message (n %/ 17))
    (fun k => padded_word message (17 * (n %/ 17) + k)) (n %% 17).
+ elim => [|n hn ih ?];
    first by rewrite sponge0 //= xor_block0 ?size_blocks_absorbed ?blocks_absorbed0.
  rewrite sponge_word 1:/# ih 1:/# /=.
  have -> : m n = (fun k => padded_word message (17 * (n %/ 17) + k)) (n %% 17).
  + by rewrite /= (_ : 17 * (n %/ 17) + n %% 17 = n) 1:/# word // 1:/# ifT 1:/# ifF 1:/#.
  rewrite xor_blockS 1:/#; case (n %% 17 = 16) => full.
  + have [-> ->] : (n + 1) %/ 17 = n %/ 17 + 1 /\ (n + 1) %% 17 = 0 by smt().
    by rewrite xor_block0 1:size_blocks_absorbed // blocks_absorbedS 1:/# full.
  by have [-> ->] : (n + 1) %/ 17 = n %/ 17 /\ (n + 1) %% 17 = n %% 17 + 1 by smt().
rewrite sponge_last // before 1,2:/# blocks_absorbedS 1:/#; congr; clear before.
have [block] : exists n, n = size message %/ 8 /\ n %/ 17 = size message %/ 136
  by exists (size message %/ 8) => /#.
move=> [hn hb]; rewrite -hn hb; move: (blocks_absorbed _ _) => s.
rewrite /xor_into /xor_block nth_mkseq // !put_mkseq nth_mkseq 1:/#; apply eq_in_mkseq => k hk /=.
case (k < 17) => ?; last smt().
rewrite (word (17 * (size message %/ 136) + k)) // 1:/# -hn.
have -> /= : !(16 < block %% 17) by smt().
move: (padding_mask _) (padding_suffix _) => mask suffix; clear word h.
have -> : (17 * (size message %/ 136) + k < block) = (k < block %% 17) by smt().
have -> : (17 * (size message %/ 136) + k = 17 * (size message %/ 136) + 16) = (k = 16) by smt().
have -> : (17 * (size message %/ 136) + k = block) = (k = block %% 17) by smt().
case (k = block %% 17) => [same|?]; last first.
+ case (k = 16) => [->|?]; last by case (k < block %% 17).
  by rewrite ifF 1:/#.
have -> : 17 * (size message %/ 136) + k = block by smt().
rewrite -same /=; case (k = 16) => [->|] //=.
by rewrite -W64.xorwA (W64.xorwC padding_end).
qed.

(* ---- Digests of messages in memory ---------------------------------------------------------- *)
op message_word (mem : global_mem_t) (address n : int) : W64.t = loadW64 mem (address + 8 * n).

op [smt_opaque] digest_word (mem : global_mem_t) (address len i : int) : W64.t =
  nth witness (sponge (message_word mem address) len (len %/ 8 + 1)) i.

lemma hash_in_memory mem address len :
  0 <= len =>
  hash (bytes_at mem address len)
    = mkseq (fun p => digest_word mem address len (p %/ 8) \bits8 (p %% 8)) 32.
proof.
move=> h; have hs : size (bytes_at mem address len) = len by rewrite size_mkseq /#.
rewrite hash_by_blocks -(sponge_by_blocks _ (message_word mem address)) hs // => p hp.
by rewrite nth_mkseq // loadW64_bits8 1:/# /loadW8 /#.
qed.

(* The first n words of the digests are done. *)
op digested (mem : global_mem_t) (before after : BArray128.t) (messages len n : int) : bool =
  forall k, 0 <= k < 16 => BArray128.get64 after k
  = if k < n then digest_word mem (messages + 1280 * (k %/ 4)) len (k %% 4)
    else BArray128.get64 before k.

lemma digestedS mem before after messages len lane i :
  0 <= lane < 4 => 0 <= i < 4 => digested mem before after messages len (4 * lane + i) =>
  digested mem before
    (BArray128.set64 after (4 * lane + i) (digest_word mem (messages + 1280 * lane) len i))
    messages len (4 * lane + (i + 1)).
proof.
move=> hl hi h k hk; rewrite BArray128.get_set64E 1,2:/# h //; case (4 * lane + i = k) => ?;
  last smt().
by have [-> ->] : k %/ 4 = lane /\ k %% 4 = i; smt().
qed.

lemma shake256_ensuresP mem before after messages lanes len :
  0 <= len => digested mem before after messages len (4 * lanes) =>
  shake256_ensures mem before after messages lanes len.
proof.
move=> hlen h lane hl; rewrite hash_in_memory //.
have byte : forall (a : BArray128.t) p,
  BArray128.get8 a (32 * lane + p) = BArray128.get64 a (4 * lane + p %/ 8) \bits8 (p %% 8).
+ by move=> a p; rewrite BArray128.get64d_byte /#.
case (lane < lanes) => ?; apply eq_in_mkseq => p hp /=; rewrite !byte h 1:/#;
  last by rewrite ifF 1:/#.
by have [-> [-> ->]] : 4 * lane + p %/ 8 < 4 * lanes /\ (4 * lane + p %/ 8) %/ 4 = lane
  /\ (4 * lane + p %/ 8) %% 4 = p %/ 8 by smt().
qed.

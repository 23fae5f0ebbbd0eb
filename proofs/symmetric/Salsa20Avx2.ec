(* jasmin/src/avx2/salsa20.jinc *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops SymmetricStatements SymmetricBasics Salsa20Words VectorWords.

(* ---- Instructions, word by word ------------------------------------------------------------- *)
lemma word_rotate (a sum : W256.t) bits j :
  0 <= j < 8 => 0 < bits < 32 =>
  (a +^ VPSRL_8u32 sum (W128.of_int (32 - bits)) +^ VPSLL_8u32 sum (W128.of_int bits)) \bits32 j
  = (a \bits32 j) +^ W32.rol (sum \bits32 j) bits.
proof.
move=> hj hb; rewrite !W8u32.xorb32E /VPSRL_8u32 /VPSLL_8u32 !W8u32.mapbE //; beta.
rewrite !W128.to_uint_small /= 1,2:/# !uint_small 1,2:/# W32.rol_xor 1:/# -W32.xorwA.
by rewrite (W32.xorwC ((sum \bits32 j) `>>>` 32 - bits)).
qed.

lemma word_permute (index a : W256.t) j :
  0 <= j < 8 => VPERMD index a \bits32 j = a \bits32 (W32.to_uint (index \bits32 j) %% 8).
proof. by move=> hj; rewrite /VPERMD W8u32.mapbE. qed.

hint simplify low_words, high_words, low_pairs, high_pairs, low_halves, high_halves.

(* Word j of vector i is f i j. *)
op holds (a : BArray256.t) (f : int -> int -> W32.t) : bool =
  forall j, 0 <= j < 8 => all (fun i => BArray256.get256 a i \bits32 j = f i j) (iotared 0 8).

lemma transpose_correct f :
  hoare[Avx2.mctiny_symmetric_avx2__transpose : holds rows f ==> holds res (fun i j => f j i)].
proof.
proc; unroll for ^while; unroll for ^while{2}; unroll for ^while; do 2!unroll for ^while.
wp; skip => &hr h; have := range_all _ 8 h; rewrite /holds => /= {h} h.
by apply all_range; move: h => /= |>.
qed.

(* ---- The rounds ----------------------------------------------------------------------------- *)
(* The j-th of the eight matrices. *)
op matrix_of (x : BArray512.t) (j : int) : W32.t list = mkseq (fun i => BArray512.get256 x i \bits32 j) 16.

lemma nth_matrix x j i : 0 <= i < 16 => nth witness (matrix_of x j) i = BArray512.get256 x i \bits32 j.
proof. by move=> hi; rewrite nth_mkseq. qed.

lemma matrix_set x i w j :
  0 <= i < 16 => matrix_of (BArray512.set256 x i w) j = put (matrix_of x j) i (w \bits32 j).
proof.
move=> hi; rewrite put_mkseq; apply eq_in_mkseq => k hk /=.
by rewrite BArray512.get_set256E 1,2:/# (eq_sym k); case (i = k).
qed.

lemma matrix_copy x y offset j :
  0 <= offset < 512 /\ offset %% 32 = 0 =>
  matrix_of (BArray512.set256d x offset (BArray512.get256d y offset)) j
  = put (matrix_of x j) (offset %/ 32) (nth witness (matrix_of y j) (offset %/ 32)).
proof.
move=> h; have [i [-> hi]] : exists i, offset = 32 * i /\ 0 <= i < 16 by exists (offset %/ 32) => /#.
by rewrite mulKz // matrix_set // nth_matrix.
qed.

(* Step i of quarter-round q. *)
op step (by_rows i q : int) (s : W32.t list) : W32.t list =
  let at = fun i => nth witness s (quarter_place by_rows q i) in
  put s (quarter_place by_rows q (i + 1)) (at (i + 1) +^ W32.rol (at i + at (i + 3)) (quarter_rotation i)).

(* The first n steps of quarter-rounds q and q + 1. *)
op [opaque smt_opaque] steps (by_rows q n : int) (s : W32.t list) : W32.t list =
  for_range 0 n s (fun i s => for_range q (q + 2) s (step by_rows i)).

lemma place_correct r q0 i0 :
  hoare[Avx2.mctiny_symmetric_avx2__quarter_place : arg = (r, q0, i0) ==> res = quarter_place r q0 i0].
proof. by proc; auto => /#. qed.

lemma rotation_correct i0 :
  hoare[Avx2.mctiny_symmetric_avx2__quarter_rotation : arg = i0 ==> res = quarter_rotation i0].
proof. by proc; auto => /#. qed.

lemma two_quarter_rounds_correct x0 r q0 :
  hoare[Avx2.mctiny_symmetric_avx2__two_quarter_rounds :
    arg = (x0, r, q0) /\ 0 <= q0 <= 2
    ==> forall j, 0 <= j < 8 => matrix_of res j = steps r q0 4 (matrix_of x0 j)].
proof.
proc; while (by_rows = r /\ first_0 = q0 /\ 0 <= q0 <= 2 /\ 0 <= i <= 4
  /\ forall j, 0 <= j < 8 => matrix_of x j = steps r q0 i (matrix_of x0 j)); last first.
+ auto => |> ? ?; split => [j ? ?|i x ? ? ?]; first by rewrite /steps for_range_empty.
  by move=> h j ? ?; rewrite h // (_ : i = 4) 1:/#.
wp; while (by_rows = r /\ inc = q0 + 2 /\ 0 <= q0 <= 2 /\ q0 <= q <= q0 + 2 /\ forall j, 0 <= j < 8 =>
  matrix_of x j = for_range q0 q (steps r q0 i (matrix_of x0 j)) (step r i)); last first.
+ auto => |> &hr ? ? ? ? ih ?; split.
  + by split => [/#|j ? ?]; rewrite for_range_empty // ih.
  move=> q x ? ? ? h; split => [/#|j ? ?]; rewrite h // (_ : q = q0 + 2) 1:/#.
  by rewrite /steps (for_range_last 0).
wp; ecall (rotation_correct i); ecall (place_correct by_rows q (i + 1)).
ecall (place_correct by_rows q (i + 3)); ecall (place_correct by_rows q i).
skip => |> &hr ? ? ? ? ih ?; split => [/#|j ? ?].
have inside : forall k, 0 <= quarter_place r q{hr} k < 16 by smt().
rewrite for_range_last // -ih // /step /= !matrix_set 1,2:inside put_twice !nth_matrix 1..3:inside.
have ? := inside (i{hr} + 1).
by rewrite BArray512.get_set256E_eq 1,2:/# // word_rotate // 1:/# word_add.
qed.

(* Between double rounds, words 10 and 15 are in `x`, and the others in `held`. *)
op [opaque smt_opaque] current (held x : W32.t list) : W32.t list =
  put (put held 10 (nth witness x 10)) 15 (nth witness x 15).

lemma currentE held x j :
  current (matrix_of held j) (matrix_of x j)
  = mkseq (fun k => BArray512.get256 (if k = 10 \/ k = 15 then x else held) k \bits32 j) 16.
proof. by rewrite /current /matrix_of !mkseq_list. qed.

lemma current_saved held x y j :
  current held (matrix_of
    (BArray512.set256d (BArray512.set256d x 320 (BArray512.get256d y 320)) 480 (BArray512.get256d y 480)) j)
  = current held (matrix_of y j).
proof. by rewrite /current !nth_matrix 1..4:// /=. qed.

(* Word i of a quarter-round's output. Kept folded, it keeps the terms of a double round small. *)
op [opaque] mix (a b c d : W32.t) (i : int) : W32.t = nth witness (quarter_round [a; b; c; d] 0 1 2 3) i.

op mixed (by_rows q : int) (f : int -> W32.t) (k : int) : W32.t =
  let place = quarter_place by_rows q in
  let i = index k (map place [0; 1; 2; 3]) in
  if i < 4 then mix (f (place 0)) (f (place 1)) (f (place 2)) (f (place 3)) i else f k.

op two_mixed (by_rows q : int) (f : int -> W32.t) : int -> W32.t = mixed by_rows (q + 1) (mixed by_rows q f).

lemma stepsE r q f :
  r = 0 \/ r = 1 => q = 0 \/ q = 2 => steps r q 4 (mkseq f 16) = mkseq (two_mixed r q f) 16.
proof.
rewrite /steps /for_range /range /mkseq /two_mixed /mixed /mix -iotaredE => -[] -> [] ->;
  by cbv step quarter_place quarter_rotation quarter_round index pred1.
qed.

lemma column_roundE f : column_round (mkseq f 16) = mkseq (two_mixed 0 2 (two_mixed 0 0 f)) 16.
proof.
by rewrite /mkseq /two_mixed /mixed /mix -iotaredE; cbv column_round quarter_place quarter_round index pred1.
qed.

lemma row_roundE f : row_round (mkseq f 16) = mkseq (two_mixed 1 2 (two_mixed 1 0 f)) 16.
proof.
by rewrite /mkseq /two_mixed /mixed /mix -iotaredE; cbv row_round quarter_place quarter_round index pred1.
qed.

lemma double_round (f g : int -> W32.t) s1 s3 s4 :
  s1 = steps 0 0 4 (mkseq f 16) => s3 = steps 1 2 4 (steps 0 2 4 (current s1 (mkseq g 16))) =>
  s4 = steps 1 0 4 (put (put s3 0 (nth witness s1 0)) 5 (nth witness s1 5)) =>
  current s4 s3 = row_round (column_round (current (mkseq f 16) (mkseq g 16))).
proof.
rewrite /current stepsE 1,2:// => ->; rewrite !put_mkseq 2?stepsE 1..4:// => ->.
rewrite !put_mkseq stepsE 1,2:// => ->; rewrite !put_mkseq column_roundE row_roundE !nth_mkseq 1..6://.
by apply eq_in_mkseq; apply all_range; cbv two_mixed mixed quarter_place index pred1.
qed.

lemma rounds_correct m :
  hoare[Avx2.mctiny_symmetric_avx2__salsa20_rounds :
    matrix = m ==> forall j, 0 <= j < 8 => matrix_of res j = rounds (matrix_of m j)].
proof.
proc; inline Avx2.mctiny_symmetric_avx2__constant_place.
while (0 <= i <= 16 /\ forall j k, 0 <= j < 8 => 0 <= k < 16 =>
  BArray512.get256 (if k < i \/ k = 10 \/ k = 15 then x else held) k \bits32 j
  = nth witness (double_rounds 10 (matrix_of m j)) k).
+ auto => |> &hr ? ? ih ?; split => *; (split => [/#|j k ? ? ? ?]); rewrite -ih //; last smt().
  by have := BArray512.get_set256E x{hr} i{hr} k (BArray512.get256 held{hr} i{hr}); smt().
wp; while (exists n, 0 <= n <= 10 /\ round = W64.of_int n /\ forall j, 0 <= j < 8 =>
  current (matrix_of held j) (matrix_of x j) = double_rounds n (matrix_of m j)).
+ elim* => n; unroll for ^while; do 2!unroll for ^while.
  wp; ecall (two_quarter_rounds_correct held 1 0); wp; ecall (two_quarter_rounds_correct held 1 2).
  wp; ecall (two_quarter_rounds_correct held 0 2); wp; ecall (two_quarter_rounds_correct held 0 0).
  auto => |> &hr ? ? ih; rewrite ult_small 1,2:/# => ? r1 h1 r2 h2 r3 h3 r4 h4.
  exists (n + 1); split => [|/= j hj]; first by clear ih h1 h2 h3 h4; smt().
  rewrite double_roundsS 1:// -(ih j hj) current_saved.
  apply (double_round (fun i => BArray512.get256 held{hr} i \bits32 j)
    (fun i => BArray512.get256 x{hr} i \bits32 j) (matrix_of r1 j)).
  + exact (h1 j hj).
  + by rewrite (h3 j hj) (h2 j hj) 2?matrix_copy 1,2:// /current /=.
  by rewrite (h4 j hj) 2?matrix_copy 1,2:// /=.
wp; while (0 <= i <= 16 /\ forall k, 0 <= k < i => k <> 10 => k <> 15 =>
  BArray512.get256 held k = BArray512.get256 matrix k).
+ auto => |> &hr ? ? ih ?; split => *; (split => [/#|k *]); last smt().
  by rewrite BArray512.get_set256E /#.
unroll for ^while; auto => |> &hr; split => [/#|held i ? ? ? copied]; split.
+ exists 0 => /= j hj; rewrite double_rounds0 currentE; apply eq_in_mkseq => k hk /=.
  by case (k = 10 \/ k = 15) => [[] -> //|?]; rewrite copied /#.
move=> held' round x + n ? ? ->> h; rewrite ult_small 1,2:/# => ?; have ->> : n = 10 by smt().
split => [j k ? ? ? ?|i' x' ? ? ? h' j ? ?]; first by rewrite -h // currentE nth_mkseq //= /#.
rewrite roundsE -h // currentE; apply eq_in_mkseq => k hk /=.
by have := h' j k _ _ => //; rewrite -h // currentE nth_mkseq //= /#.
qed.

(* ---- HSalsa20, and eight blocks ------------------------------------------------------------- *)
op has_streams (streams : BArray320.t) (keys nonces : BArray256.t) : bool =
  forall j, 0 <= j < 8 =>
  all (fun i => BArray320.get256 streams i \bits32 j = lane_stream keys nonces j i) (iotared 0 10).

lemma source_correct i0 :
  hoare[Avx2.mctiny_symmetric_avx2__subkey_source : arg = i0 ==> res = subkey_source i0].
proof. by proc; inline *; auto => /#. qed.

lemma hsalsa20_correct ks ns :
  hoare[Avx2.mctiny_symmetric_avx2__hsalsa20 : keys = ks /\ nonces = ns ==> has_streams res ks ns].
proof.
proc; inline Avx2.mctiny_symmetric_avx2__constant_place Avx2.mctiny_symmetric_avx2__key_place
  Avx2.mctiny_symmetric_avx2__input_place.
while (0 <= i <= 8 /\ (forall j, 0 <= j < 8 => matrix_of x j = rounds (square (lane_word ks j) (lane_word ns j)))
  /\ forall j k, 0 <= j < 8 => 0 <= k < i \/ k = 8 \/ k = 9 =>
     BArray320.get256 streams k \bits32 j = lane_stream ks ns j k).
+ wp; ecall (source_correct i); skip => |> &hr ? ? mixed ih ?; split => [/#|j k ? ? ?].
  rewrite BArray320.get_set256E 1,2:/#; case (i{hr} = k) => [<-|?]; last by rewrite ih /#.
  by rewrite -nth_matrix 1:/# mixed // /lane_stream /stream_word ifT // /subkey_word.
wp; ecall (rounds_correct matrix); do 6!unroll for ^while.
wp; call (transpose_correct (lane_word ns)); wp; call (transpose_correct (lane_word ks)).
auto => |> &hr; split => [|_ k hk]; first by rewrite /holds /lane_word.
move=> _ n hn x hx.
split => [|i s ? ? ? _ h j hj]; last by apply range_all => i' hi /=; rewrite h /#.
split => [j ? ?|j i ? ? [/#|hi]].
+ have hj : 0 <= j < 8 by done.
  rewrite (hx j hj); apply (congr1 rounds); have := hk j hj; have := hn j hj.
  by rewrite /matrix_of mkseq_list /square /= !word_broadcast // !sigma_word //= => |>.
by have := hn j _ => //; case: hi => ->; rewrite /lane_stream /stream_word /= => |>.
qed.

(* The matrix of the j-th block. *)
op [opaque smt_opaque] block_square (keys nonces : BArray256.t) (lanes counters : W256.t) (j : int) =
  stream_square (lane_stream keys nonces (W32.to_uint (lanes \bits32 j) %% 8)) (counters \bits32 j).

lemma blocks_correct ks ns ls cs :
  hoare[Avx2.mctiny_symmetric_avx2__salsa20_blocks :
    has_streams streams ks ns /\ lanes = ls /\ counters = cs
    ==> forall i, 0 <= i < 8 => forall n, 0 <= n < 16 =>
        BArray512.get256 res n \bits32 i = block_word (block_square ks ns ls cs (n %/ 2)) (8 * (n %% 2) + i)].
proof.
proc; inline Avx2.mctiny_symmetric_avx2__constant_place Avx2.mctiny_symmetric_avx2__key_place
  Avx2.mctiny_symmetric_avx2__input_place.
pose s := block_square ks ns ls cs.
unroll for ^while{3}; do 4!unroll for ^while{3}.
wp; call (transpose_correct (fun i j => block_word (s j) (8 + i))).
wp; call (transpose_correct (fun i j => block_word (s j) i)).
wp; ecall (rounds_correct matrix).
conseq (: _ ==> forall j, 0 <= j < 8 => matrix_of matrix j = s j).
+ move=> &hr _ m ? ? hm /= out hmixed.
  have sum : forall j k, 0 <= j < 8 => 0 <= k < 16 =>
    block_word (s j) k = VPADD_8u32 (BArray512.get256 out k) (BArray512.get256 m k) \bits32 j.
  + by move=> j k hj hk; rewrite word_add // -!nth_matrix // hmixed // hm // /block_word.
  split => [j hj|_ low hlow]; first by rewrite /= !sum.
  split => [j hj|_ high hhigh i hi]; first by rewrite /= !sum.
  by apply all_range; have := hlow i hi; have := hhigh i hi; rewrite /s /= => |>.
wp.
while (0 <= i <= 10 /\ inc = 10
  /\ (forall k, 0 <= k < 4 => BArray512.get256 matrix (5 * k) = VPBROADCAST_8u32 (nth witness SIGMA k))
  /\ forall k, 0 <= k < i =>
     BArray512.get256 matrix (stream_place k) = VPERMD lanes (BArray320.get256 streams k)).
+ auto => |> &hr ? ? constants ih ?; split => ?; (split; first smt());
    by split => k ? ?; rewrite BArray512.get_set256E /#.
unroll for ^while; auto => |> &hr streams; split.
+ split => [k ? ?|/#]; have : 0 <= k < 4 by done.
  by move: (k); apply all_range; rewrite /= !sigma_word.
move=> i m ? ? ? constants permuted j ? ?; have ->> : i = 10 by smt().
have := range_all _ 4 constants; have := range_all _ 10 permuted.
have := streams (W32.to_uint (ls \bits32 j) %% 8) _; first smt().
rewrite /s /block_square /stream_square /square /matrix_of mkseq_list /stream_place /=.
move=> [#] 10!<- [#] 10!-> [#] 4!->.
by rewrite !word_broadcast // !word_permute // W8u32.get_zero.
qed.

(* ---- All the blocks of a call --------------------------------------------------------------- *)
(* Every word is n. *)
op all_words (a : W256.t) (n : int) : bool = forall j, 0 <= j < 8 => a \bits32 j = W32.of_int n.

lemma eight_times_correct n :
  hoare[Avx2.mctiny_symmetric_avx2__eight_times : arg = W32.of_int n ==> all_words res n].
proof. by proc; auto => |> j hj; rewrite word_broadcast // low_word32. qed.

lemma lane_width_correct len :
  hoare[Avx2.mctiny_symmetric_avx2__lane_width :
    arg = W64.of_int len /\ 0 < len <= 160
    ==> all_words res.`1 len /\ all_words res.`2 (65536 %/ len + 1)].
proof.
proc; call (eight_times_correct (65536 %/ len + 1)); call (eight_times_correct len); auto => |> ? ?.
rewrite /W2u32.truncateu32 uint_small 1:/# W32.ultE W32.udivE /ulift2 /(`<<`) /=.
by rewrite !W32.to_uint_small /= /#.
qed.

lemma quotient_exact len b :
  0 < len <= 160 => 0 <= b < 160 =>
  0 <= b * (65536 %/ len + 1) < 4294967296 /\ b * (65536 %/ len + 1) %/ 65536 = b %/ len.
proof.
move=> hlen hb; have := divz_eq 65536 len; have := divz_eq b len.
have := edivzP 65536 len; have := ltz_pmod 65536 len _; first smt().
have := modz_ge0 65536 len _; first smt().
have := ltz_pmod b len _; first smt().
have := modz_ge0 b len _; first smt().
have := divz_ge0 b len _; first smt().
have := divz_ge0 65536 len _; first smt().
move: (65536 %/ len) (65536 %% len) (b %/ len) (b %% len) => k s q r k0 q0 r0 r1 s0 s1 _ eb ek.
have excess : 0 <= q * (len - s) <= q * len by smt().
have rest : 0 <= r * (k + 1) <= (len - 1) * (k + 1).
+ by rewrite StdOrder.IntOrder.mulr_ge0 1,2:/# StdOrder.IntOrder.ler_wpmul2r /#.
have large : 409 <= k by smt().
have -> : b * (k + 1) = q * 65536 + (q * (len - s) + r * (k + 1)) by rewrite eb ek; ring.
have small : q <= q * len by smt().
smt().
qed.

lemma block_places_correct ks ns len b :
  0 < len <= 160 => 0 <= b <= 152 =>
  hoare[Avx2.mctiny_symmetric_avx2__block_places :
    all_words width len /\ all_words reciprocal (65536 %/ len + 1)
    /\ (forall j, 0 <= j < 8 => numbers \bits32 j = W32.of_int (b + j))
    ==> forall j, 0 <= j < 8 => block_square ks ns res.`1 res.`2 j = call_square ks ns len (b + j)].
proof.
move=> hlen hb; proc; auto => &hr [# width reciprocal numbers] /= j hj.
have [fits exact_] := quotient_exact len (b + j) hlen _; first smt().
have := position_bounds len (b + j) _ _; 1,2: smt().
rewrite /block_square /call_square /lane_at /counter_at => bounds.
have lane : VPSRL_8u32 (VPMULL_8u32 numbers{hr} reciprocal{hr}) (W128.of_int 16) \bits32 j
  = W32.of_int ((b + j) %/ len).
+ rewrite word_right // /VPMULL_8u32 W8u32.map2bE // numbers // reciprocal // W32.of_intM'.
  by rewrite W32.shrDP //= (modz_small _ 4294967296) 1:/# exact_.
rewrite /VPSUB_8u32 W8u32.map2bE // {2}/VPMULL_8u32 W8u32.map2bE // !lane numbers // width //=.
by rewrite W32.to_uint_small /= 1:/# -modzE.
qed.

lemma xor_lanes_correct mem out inp ks ns count len :
  separate_buffers out inp => 0 <= count <= 160 => 0 < len <= 160 =>
  hoare[Avx2.mctiny_symmetric_avx2__xsalsa20_xor_lanes :
    Glob.mem = mem /\ arg = (W64.of_int out, W64.of_int inp, ks, ns, W64.of_int count, W64.of_int len)
    ==> xored mem Glob.mem out inp (call_stream ks ns len) (512 * div_ceil count 8)].
proof.
move=> apart hcount hlen; have [all_runs [? ?]] : exists n, n = div_ceil count 8 /\ 0 <= n <= 20.
+ by exists (div_ceil count 8) => /#.
proc; while (exists r, 0 <= r <= all_runs /\ has_streams streams ks ns
  /\ (output, input) = (W64.of_int out, W64.of_int inp)
  /\ (run, runs) = (W64.of_int r, W64.of_int all_runs)
  /\ all_words width len /\ all_words reciprocal (65536 %/ len + 1)
  /\ xored mem Glob.mem out inp (call_stream ks ns len) (512 * r)); last first.
+ wp; call (hsalsa20_correct ks ns); do 2!(while true; [by auto | wp]).
  call (lane_width_correct len); auto => |> *; rewrite shr3 1:/# (_ : (count + 7) %/ 8 = all_runs) 1:/#; split.
  + by exists 0; rewrite /= xored0 /#.
  by move=> mem' run + r ? ? ->>; rewrite ult_small /#.
elim* => r; case @[ambient] (0 <= r < all_runs) => hr; last by exfalso => |> *; smt(ult_small).
wp; while (0 <= i <= 16 /\ 0 <= r < all_runs
  /\ (output, input, at) = (W64.of_int out, W64.of_int inp, W64.of_int (r * 512))
  /\ xored mem Glob.mem out inp (call_stream ks ns len) (r * 512 + 32 * i)
  /\ forall k n, 0 <= k < 8 => 0 <= n < 16 =>
     BArray512.get256 x n \bits32 k = block_word (call_square ks ns len (8 * r + n %/ 2)) (8 * (n %% 2) + k)).
+ auto => |> &hr ? ? ? ? ih hx ?; split; first smt().
  apply xored_256 => //; 1..3: smt().
  move=> k hk; rewrite /call_stream /byte_of; pose p := r * 512 + 32 * i{hr} + k.
  have [-> [-> ->]] : p %/ 64 = 8 * r + i{hr} %/ 2 /\ p %% 64 %/ 4 = 8 * (i{hr} %% 2) + k %/ 4
    /\ p %% 64 %% 4 = k %% 4 by smt().
  by rewrite -hx 1,2:/# W256_bits32_bits8 /#.
wp; ecall (blocks_correct ks ns lanes counters).
call (block_places_correct ks ns len (8 * r) hlen _); first smt().
wp; call (eight_times_correct r); auto => |> &hr ? ? _ _ _ ih _.
rewrite /W2u32.truncateu32 uint_small 1:/# /= => word repeated; split => [j ? ?|_ places placed x hx].
+ by rewrite word_add // word_left // repeated // word_place // W32.shlMP //= mulzC.
split => [|mem' i ? ? ? _ finished _].
+ rewrite (mulzC r) ih (: r < all_runs) 1:/# /= => k n ? ? ? ?.
  by rewrite hx // placed /#.
by exists (r + 1); rewrite (_ : 512 * (r + 1) = r * 512 + 32 * i) 1:/# finished /= /#.
qed.

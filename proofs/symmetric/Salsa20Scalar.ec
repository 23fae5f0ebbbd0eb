(* jasmin/src/scalar/salsa20.jinc *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops SymmetricStatements SymmetricBasics Salsa20Words.

op words (x : BArray64.t) : W32.t list = mkseq (fun i => BArray64.get32 x i) 16.

lemma wordsE x : words x = map (fun i => BArray64.get32 x i) (iotared 0 16).
proof. exact mkseq_list. qed.

lemma nth_words x i : 0 <= i < 16 => nth witness (words x) i = BArray64.get32 x i.
proof. by move=> hi; rewrite nth_mkseq. qed.

(* ---- The rounds ----------------------------------------------------------------------------- *)
op quarter (by_rows q : int) (s : W32.t list) : W32.t list =
  let place = quarter_place by_rows q in quarter_round s (place 0) (place 1) (place 2) (place 3).

(* The first n of a double round's eight quarter-rounds. *)
op [opaque smt_opaque] quarters (n : int) (s : W32.t list) : W32.t list =
  for_range 0 n s (fun k => quarter (k %/ 4) (k %% 4)).

lemma quarters0 s : quarters 0 s = s.
proof. by rewrite /quarters for_range_empty. qed.

lemma quartersS r q s :
  0 <= r => 0 <= q < 4 => quarters (4 * r + (q + 1)) s = quarter r q (quarters (4 * r + q) s).
proof.
move=> hr hq; rewrite /quarters addzA for_range_last 1:/# /=.
by have [-> ->] : (4 * r + q) %/ 4 = r /\ (4 * r + q) %% 4 = q by smt().
qed.

lemma quarters8 s : quarters 8 s = row_round (column_round s).
proof. by rewrite /quarters for_range_list /row_round /column_round /quarter /quarter_place /=. qed.

lemma place_correct r q0 i0 :
  hoare[Scalar.mctiny_symmetric_scalar__quarter_place :
    arg = (r, q0, i0) ==> res = quarter_place r q0 i0].
proof. by proc; auto => /#. qed.

lemma rotation_correct i0 :
  hoare[Scalar.mctiny_symmetric_scalar__quarter_rotation : arg = i0 ==> res = quarter_rotation i0].
proof. by proc; auto => /#. qed.

lemma rounds_correct s :
  hoare[Scalar.mctiny_symmetric_scalar__salsa20_rounds : words x = s ==> words res = rounds s].
proof.
proc; while (exists n, 0 <= n <= 10 /\ round = W64.of_int n /\ words x = double_rounds n s);
  last first.
+ auto => |> &hr; split; first by exists 0; rewrite double_rounds0.
  by move=> round x + n ? ? ->>; rewrite roundsE ult_small /#.
elim* => n; wp.
while (0 <= by_rows <= 2 /\ words x = quarters (4 * by_rows) (double_rounds n s)); last first.
+ auto => |> &hr ? ? h; rewrite ult_small 1,2:/# quarters0 h /= => ? r x ? ? ?.
  have -> /= : r = 2 by smt().
  by rewrite quarters8 => hx; exists (n + 1); rewrite double_roundsS // hx /= /#.
wp; while (0 <= by_rows < 2 /\ 0 <= q <= 4
  /\ words x = quarters (4 * by_rows + q) (double_rounds n s));
  last by auto => |> /#.
do 3!unroll for ^while.
do 2!(wp; ecall (place_correct by_rows q 3); wp; ecall (place_correct by_rows q 2);
      wp; ecall (place_correct by_rows q 1); wp; ecall (place_correct by_rows q 0);
      try (wp; call (rotation_correct 3); wp; call (rotation_correct 2);
           wp; call (rotation_correct 1); wp; call (rotation_correct 0))).
auto => |> &hr ? ? ? ? h ?; split; first smt().
rewrite quartersS // -h 2!wordsE.
have : by_rows{hr} = 0 \/ by_rows{hr} = 1 by smt().
have : q{hr} = 0 \/ q{hr} = 1 \/ q{hr} = 2 \/ q{hr} = 3 by smt().
by move=> [|[|[]]] -> [] ->;
  cbv quarter quarter_place quarter_rotation quarter_round LEA_32 W32.(`|<<|`).
qed.

(* ---- HSalsa20, and a block ------------------------------------------------------------------ *)
lemma source_correct i0 :
  hoare[Scalar.mctiny_symmetric_scalar__subkey_source : arg = i0 ==> res = subkey_source i0].
proof. by proc; inline *; auto => /#. qed.

lemma hsalsa20_correct k n :
  hoare[Scalar.mctiny_symmetric_scalar__hsalsa20 :
    words matrix = square k n ==> words res = square (subkey_word k n) n].
proof.
proc; inline Scalar.mctiny_symmetric_scalar__key_place; do 2!unroll for ^while.
wp; call (source_correct 7); wp; call (source_correct 6); wp; call (source_correct 5).
wp; call (source_correct 4); wp; call (source_correct 3); wp; call (source_correct 2).
wp; call (source_correct 1); wp; call (source_correct 0).
wp; call (rounds_correct (square k n)).
auto => |> &hr h; split; first by rewrite -h /words !mkseq_list.
move=> _ x hx; rewrite {1}/square /subkey_word -hx; move: h.
by rewrite /words !mkseq_list /square /subkey_source /= => |>.
qed.

lemma block_correct s :
  hoare[Scalar.mctiny_symmetric_scalar__salsa20_block :
    words matrix = s ==> forall i, 0 <= i < 16 => BArray64.get32 res i = block_word s i].
proof.
proc; while (0 <= i <= 16 /\ words matrix = s /\ forall k, 0 <= k < 16 =>
  BArray64.get32 x k = if k < i then block_word s k else nth witness (rounds s) k).
+ auto => |> &hr ? ? ih ?; split => [/#|k ? ?]; rewrite BArray64.get_set32E 1,2:/#.
  case (i{hr} = k) => [<-|?]; rewrite ih //; last smt().
  by rewrite ltzz ltzS lezz /block_word nth_words.
wp; call (rounds_correct s); unroll for ^while; auto => |> &hr; split;
  first by rewrite /words !mkseq_list.
move=> _ x <-; split => [k ? ?|i y ? ? ? h k ? ?]; first by rewrite ifF 1:/# nth_words.
by rewrite h // ifT 1:/#.
qed.

(* ---- All the blocks of a call --------------------------------------------------------------- *)
lemma next_block_correct len b :
  hoare[Scalar.mctiny_symmetric_scalar__next_block :
    0 < len <= 160 /\ 0 <= b
    /\ arg = (W64.of_int (lane_at len b), W64.of_int (counter_at len b), W64.of_int len)
    ==> res = (W64.of_int (lane_at len (b + 1)), W64.of_int (counter_at len (b + 1)))].
proof. by proc; auto => |> ? ? ?; have /= := next_position len b _ _. qed.

op has_constants (m : BArray64.t) : bool =
  all (fun i => BArray64.get32 m (5 * i) = nth witness SIGMA i) (iotared 0 4).

op has_stream (m : BArray64.t) (w : int -> W32.t) : bool =
  all (fun i => BArray64.get32 m (stream_place i) = w i) (iotared 0 10).

lemma lane_wordE a lane i :
  0 <= i < 8 =>
  lane_word a (lane %% 8) i = BArray256.get32 a (W64.to_uint (W64.of_int (lane %% 8 * 8 + i))).
proof.
move=> hi; rewrite uint_small 1:/#; apply W4u8.wordP => k hk.
by rewrite /lane_word W256_bits32_bits8 // BArray256.get256d_byte 1:/# BArray256.get32d_byte /#.
qed.

lemma set_counter m counter :
  0 <= counter < 160 =>
  BArray64.set64d m 32 (W64.of_int counter)
  = BArray64.set32 (BArray64.set32 m 8 (W32.of_int counter)) 9 W32.zero.
proof.
move=> h; have -> : W32.of_int counter = W64.of_int counter \bits32 0
  by rewrite W2u32.of_int_bits32_div.
have -> : W32.zero = W64.of_int counter \bits32 1
  by rewrite W2u32.of_int_bits32_div //= divz_small 1:/#.
move: (W64.of_int counter) => w; apply BArray64.ext_eq => p hp.
by rewrite BArray64.get8_set64dE !BArray64.get8_set32dE; smt(W64_bits32_bits8).
qed.

lemma xor_lanes_correct mem out inp ks ns count len :
  separate_buffers out inp => 0 <= count <= 160 => 0 < len <= 160 =>
  hoare[Scalar.mctiny_symmetric_scalar__xsalsa20_xor_lanes :
    Glob.mem = mem
      /\ arg = (W64.of_int out, W64.of_int inp, ks, ns, W64.of_int count, W64.of_int len)
    ==> xored mem Glob.mem out inp (call_stream ks ns len) (64 * count)].
proof.
move=> apart hcount hlen; proc.
while (exists b, 0 <= b <= count
  /\ (output, input, keys, nonces, total, blocks)
     = (W64.of_int out, W64.of_int inp, ks, ns, W64.of_int count, W64.of_int len)
  /\ (block, lane, counter)
    = (W64.of_int b, W64.of_int (lane_at len b), W64.of_int (counter_at len b))
  /\ xored mem Glob.mem out inp (call_stream ks ns len) (64 * b) /\ has_constants matrix
  /\ (counter_at len b <> 0 => has_stream matrix (lane_stream ks ns (lane_at len b %% 8))));
    last first.
+ inline *; unroll for ^while{2}; wp; while true; first by auto.
  auto => |> m i _; split; last smt(ult_small).
  exists 0; have [-> ->] := position0 len; rewrite /= xored0 /has_constants /=.
  by rewrite !sigma_word //= /#.
elim* => b; case (0 <= b < count); last by exfalso; smt(ult_small).
pose w := lane_stream ks ns (lane_at len b %% 8).
seq 1 : (#{/~matrix}pre /\ has_constants matrix /\ has_stream matrix w).
+ if; last by auto => |> /#.
  inline Scalar.mctiny_symmetric_scalar__key_place Scalar.mctiny_symmetric_scalar__input_place.
  do 3!unroll for ^while.
  wp; call (hsalsa20_correct (lane_word ks (lane_at len b %% 8))
    (lane_word ns (lane_at len b %% 8))).
  auto => |> &hr ? _ _ constants _ _ ? _; have ? := position_bounds len b _ _; 1,2: smt().
  rewrite and7 1:/# /=; split.
  + by move: constants; rewrite /has_constants /words mkseq_list /square !lane_wordE //= => |>.
  move=> _ m; rewrite /has_constants /has_stream /stream_place /w /lane_stream /stream_word /=.
  by rewrite /words mkseq_list /square !lane_wordE //= => |>.
wp; call (next_block_correct len b).
while (0 <= i <= 8 /\ 0 <= b < count
  /\ (output, input, at) = (W64.of_int out, W64.of_int inp, W64.of_int (b * 64))
  /\ xored mem Glob.mem out inp (call_stream ks ns len) (b * 64 + 8 * i)
  /\ forall k, 0 <= k < 16 => BArray64.get32 x k = block_word (call_square ks ns len b) k).
+ auto => |> &hr ? ? ? ? ih hx ?; split; first smt().
  apply xored_64 => //; 1..3: smt().
  move=> k hk; rewrite /call_stream /byte_of.
  have [-> ->] : (b * 64 + 8 * i{hr} + k) %/ 64 = b
    /\ (b * 64 + 8 * i{hr} + k) %% 64 = 8 * i{hr} + k by smt().
  by rewrite -hx 1:/# BArray64.get64d_byte // BArray64.get32d_byte /#.
wp; call (block_correct (call_square ks ns len b)); inline *.
auto => |> &hr ? _ ih _ ? constants stream; have ? := position_bounds len b _ _; 1,2: smt().
rewrite set_counter 1:/#; split.
+ move: constants stream; rewrite /call_square -/w /stream_square /square /words mkseq_list.
  by rewrite /has_constants /has_stream /stream_place /= => |>.
move=> _ x _; split => [|mem' i ? ? ? done_]; first by rewrite mulzC.
move=> _ _; exists (b + 1); rewrite /= (_ : 64 * (b + 1) = b * 64 + 8 * i) 1:/# done_ /=.
split; [smt() | split; first by move: constants; rewrite /has_constants].
move=> ?; have -> : lane_at len (b + 1) = lane_at len b by have := positionS len b; smt().
by move: stream; rewrite -/w /has_stream /stream_place.
qed.

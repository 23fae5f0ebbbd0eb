(* jasmin/src/avx2/shake256.jinc *)
require import AllCore Bool IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops SymmetricStatements SymmetricBasics KeccakWords.

(* The j-th of the four states. *)
op state_of (a : BArray800.t) (j : int) : W64.t list = mkseq (fun k => BArray800.get256 a k \bits64 j) 25.

lemma word_broadcast w j : 0 <= j < 4 => VPBROADCAST_4u64 w \bits64 j = w.
proof. by move: j; apply all_range; rewrite /VPBROADCAST_4u64 -iotaredE. qed.

(* ---- Keccak-f ------------------------------------------------------------------------------- *)
lemma rho_offset_correct k :
  hoare[Avx2.mctiny_symmetric_avx2__rho_offset : lane = k /\ 0 <= k < 25 ==> res = rho_offset k /\ 0 <= res < 64].
proof.
proc; while (lane = k /\ 0 <= t <= 24 /\ rho_walk k t = (offset, x, y)).
+ auto => &hr [#] -> ht ? /(rho_walkS _ _ _ _ _ ht) + ? /= => ->.
  by case (x{hr} + 5 * y{hr} = k) => /= _ /#.
by auto => |> ? ?; rewrite rho_walk0; have := rho_walk24 k; smt().
qed.

lemma rotate_correct w n :
  hoare[Avx2.mctiny_symmetric_avx2__rotate :
    arg = (w, n) /\ 0 <= n < 64 ==> forall j, 0 <= j < 4 => res \bits64 j = W64.rol (w \bits64 j) n].
proof.
proc; auto => |> ? ? j ? ?; rewrite /VPSRL_4u64 /VPSLL_4u64 !W4u64.mapbE //; beta.
rewrite !W128.to_uint_small /= 1,2:/# !uint_small 1,2:/# W64.rol_xor //.
apply W64.wordP => i hi /=; rewrite hi /=.
by case (i < n) => ?; [rewrite (W64.get_out _ (i - n)) 1:/# | rewrite (W64.get_out _ (i + (64 - n))) 1:/#].
qed.

lemma keccak_correct a1 :
  hoare[Avx2.mctiny_symmetric_avx2__keccak_f :
    a = a1 ==> forall j, 0 <= j < 4 => state_of res j = keccak_rounds 24 (state_of a1 j)].
proof.
proc; while (exists n, 0 <= n <= 24 /\ round = W64.of_int n
  /\ constants = SymmetricAvx2.mctiny_symmetric_avx2__ROUND_CONSTANTS
  /\ forall j, 0 <= j < 4 => state_of a j = keccak_rounds n (state_of a1 j)); last first.
+ auto => |>; split; first by exists 0 => /= j _; rewrite keccak_rounds0.
  move=> a round + n ? ? ->> h j ? ?; rewrite ult_small 1,2:/# => ?.
  by rewrite h // (_ : n = 24) 1:/#.
elim* => n; exlim a => a0; pose f := fun j k => BArray800.get256 a0 k \bits64 j.
(* Theta, up to the effect that it has on each column. *)
seq 4 : (#pre /\ forall j k, 0 <= j < 4 => 0 <= k < 5 => BArray160.get256 effect k \bits64 j = column_effect (f j) k).
+ conseq (: a = a0 ==> forall j k, 0 <= j < 4 => 0 <= k < 5 =>
    BArray160.get256 effect k \bits64 j = column_effect (f j) k) => //.
  while (0 <= x <= 5
    /\ (forall j k, 0 <= j < 4 => 0 <= k < 5 => BArray160.get256 parity k \bits64 j = column_parity (f j) k)
    /\ forall j k, 0 <= j < 4 => 0 <= k < x => BArray160.get256 effect k \bits64 j = column_effect (f j) k).
  + wp; ecall (rotate_correct (BArray160.get256 parity ((x + 1) %% 5)) 1).
    skip => |> &hr ? ? parity ih ? r rotated; split => [/#|j k ? ? ? ?].
    rewrite !BArray160.get_set256E 1..6:/#; case (x{hr} = k) => [<-|?] /=; last by rewrite ih /#.
    by rewrite rotated // !parity // 1,2:/# W64.xorwC.
  wp; while (0 <= x <= 5 /\ a = a0
    /\ forall j k, 0 <= j < 4 => 0 <= k < x => BArray160.get256 parity k \bits64 j = column_parity (f j) k).
  + unroll for ^while; auto => |> &hr ? ? ih ?; split => [/#|j k ? ? ? ?].
    have get_set : forall p w i,
      BArray160.get256 (BArray160.set256 p x{hr} w) i = if x{hr} = i then w else BArray160.get256 p i.
    + by move=> p w i; rewrite BArray160.get_set256E 1,2:/#.
    by rewrite !get_set; case (x{hr} = k) => [->|?] //=; rewrite ih /#.
  auto => |> &hr; split => [/#|parity x ? ? ? h]; have ->> : x = 5 by smt().
  split => [|effect x ? ? ? _ he j k *]; last by rewrite he /#.
  by split => [j k *|/#]; rewrite h.
(* The rest of theta, rho and pi. *)
seq 2 : (#pre /\ forall j k, 0 <= j < 4 => 0 <= k < 25 => BArray800.get256 b k \bits64 j = after_pi (f j) k).
+ while (0 <= y <= 5 /\ a = a0
    /\ (forall j k, 0 <= j < 4 => 0 <= k < 5 => BArray160.get256 effect k \bits64 j = column_effect (f j) k)
    /\ forall j k, 0 <= j < 4 => 0 <= k < 25 => k %% 5 < y => BArray800.get256 b k \bits64 j = after_pi (f j) k);
    last by auto => |> &hr *; split => [/#|b y ? ? ? h j k *]; rewrite h /#.
  wp; while (0 <= y < 5 /\ 0 <= x <= 5 /\ a = a0
    /\ (forall j k, 0 <= j < 4 => 0 <= k < 5 => BArray160.get256 effect k \bits64 j = column_effect (f j) k)
    /\ forall j k, 0 <= j < 4 => 0 <= k < 25 => k %% 5 < y \/ (k %% 5 = y /\ source_column k < x) =>
       BArray800.get256 b k \bits64 j = after_pi (f j) k); last first.
  + auto => |> &hr ? ? _ ih ?; split => [j k *|b x ? ? ? h]; first by rewrite ih /#.
    by split => [/#|j k *]; rewrite h /#.
  seq 3 : (#pre /\ forall j, 0 <= j < 4 =>
    word \bits64 j = W64.rol (f j (x + 5 * y) +^ column_effect (f j) x) (rho_offset (x + 5 * y))).
  + seq 2 : (#pre /\ bits = rho_offset (x + 5 * y) /\ 0 <= bits < 64
      /\ forall j, 0 <= j < 4 => word \bits64 j = f j (x + 5 * y) +^ column_effect (f j) x).
    + ecall (rho_offset_correct (x + 5 * y)); auto => |> &hr ? ? ? ? effect _ ?.
      by split => [/#|_ _ _ _ j ? ?]; rewrite effect // W64.xorwC.
    if; last by skip => |> &hr ? ? ? ? _ _ ? ? ? h -> j ? ?; rewrite rol0 h.
    by ecall (rotate_correct word bits); skip => |> &hr ? ? ? ? _ _ ? ? ? h _ r hr j ? ?; rewrite hr // h.
  inline *; auto => |> &hr ? ? ? ? _ ih ? moved; split => [/#|j k ? ? ? ?].
  rewrite BArray800.get_set256E 1,2:/# pi_target //.
  by case (source_column k = x{hr} /\ k %% 5 = y{hr}) => [/(after_piE (f j)) -> _|? ?]; [rewrite moved | rewrite ih /#].
(* Chi and iota. *)
wp; while (0 <= y <= 5 /\ constant = VPBROADCAST_4u64 (nth witness ROUND_CONSTANTS n)
  /\ (forall j k, 0 <= j < 4 => 0 <= k < 25 => BArray800.get256 b k \bits64 j = after_pi (f j) k)
  /\ forall j k, 0 <= j < 4 => 0 <= k < 5 * y => BArray800.get256 a k \bits64 j = after_round (f j) n k); last first.
+ auto => |> &hr ? ? before; rewrite ult_small 1,2:/# => ? _ _.
  rewrite uint_small 1:/# round_constant //=; split => [/#|a y ? ? ? h].
  exists (n + 1); split => [/#|/= j hj]; rewrite (keccak_roundsS n _ (f j)) // -?before //.
  by apply eq_in_mkseq => k hk /=; rewrite h /#.
wp; while (0 <= y < 5 /\ 0 <= x <= 5 /\ constant = VPBROADCAST_4u64 (nth witness ROUND_CONSTANTS n)
  /\ (forall j k, 0 <= j < 4 => 0 <= k < 5 => BArray160.get256 row k \bits64 j = after_pi (f j) (k + 5 * y))
  /\ forall j k, 0 <= j < 4 => 0 <= k < x + 5 * y => BArray800.get256 a k \bits64 j = after_round (f j) n k).
+ seq 3 : (#pre /\ forall j, 0 <= j < 4 => word \bits64 j = after_round (f j) n (x + 5 * y)).
  + wp; skip => &hr /= h; rewrite h /=; move: h => [#] ? ? ? ? -> row _ ?.
    case (x{hr} = 0 /\ y{hr} = 0) => ? j hj; rewrite W4u64.invw64E 1:// !row 1..6:/#;
      rewrite -(after_chiE (after_pi (f j))) 1:// /after_round.
    + by rewrite word_broadcast 1:// ifT 1:/#.
    by rewrite ifF 1:/#.
  auto => |> &hr ? ? ? ? _ ih ? h; split => [/#|j k ? ? ? ?]; rewrite BArray800.get_set256E 1,2:/#.
  by case (x{hr} + 5 * y{hr} = k) => [<-|?]; [rewrite h | rewrite ih /#].
unroll for ^while; auto => |> &hr ? ? hb _ ?; split => [j k ? ? ? ?|a x ? ? ? _ h].
+ rewrite -hb // 1:/#; have : 0 <= k < 5 by done.
  by move: (k); apply all_range.
by split => [/#|j k *]; rewrite h /#.
qed.

(* ---- The sponge ----------------------------------------------------------------------------- *)
lemma last_word_correct n :
  hoare[Avx2.mctiny_symmetric_avx2__last_word : len = W64.of_int n /\ 0 <= n < 1280 ==> res = W64.of_int (n %/ 8)].
proof. by proc; inline *; auto => |> ? ?; rewrite shr3 1:/# ult_small /#. qed.

lemma padding_correct n :
  hoare[Avx2.mctiny_symmetric_avx2__last_word_padding :
    len = W64.of_int n /\ 0 <= n < 1280 ==> res = (padding_mask n, padding_suffix n)].
proof. by proc; auto => |> ? ?; have /= := padding_words n _. qed.

lemma broadcast_correct w :
  hoare[Avx2.mctiny_symmetric_avx2__broadcast64 : value = w ==> forall j, 0 <= j < 4 => res \bits64 j = w].
proof.
proc; auto => |> j ? ?; rewrite word_broadcast // /W2u64.truncateu64.
by have /= <- := W2u64.bits64_div (VMOV_64 w) 0 _; rewrite // /VMOV_64.
qed.

lemma word_blend (a b : W256.t) lane j :
  0 <= lane < 4 => 0 <= j < 4 =>
  VPBLENDD_256 a b (W8.of_int (3 `<<` (2 * lane))) \bits64 j = (if j = lane then b else a) \bits64 j.
proof.
move=> hl hj; apply W2u32.allP; move: j hj; apply all_range; move: lane hl; apply all_range.
have bit : forall x i, (W8.of_int x).[i] = (0 <= i < 8 /\ x %% 256 %/ 2 ^ i %% 2 <> 0) by move=> x i; rewrite W8.of_intwE.
by cbv VPBLENDD_256 JUtils.(`<<`); rewrite !bit.
qed.

lemma gather_correct mem p n :
  hoare[Avx2.mctiny_symmetric_avx2__gather :
    Glob.mem = mem /\ arg = (W64.of_int p, W64.of_int n) /\ is_buffer p 5120 /\ 0 <= n < 160
    ==> forall j, 0 <= j < 4 => res \bits64 j = message_word mem (p + 1280 * j) n].
proof.
proc; while (#pre /\ 1 <= lane <= 4
  /\ forall j, 0 <= j < lane => words \bits64 j = message_word mem (p + 1280 * j) n).
+ rewrite /is_buffer /=; auto => |> &hr ? ? ? ? ? ? ih ?; split => [/#|j ? ?].
  rewrite word_blend 1,2:/#; case (j = lane{hr}) => [->|?]; last by rewrite ih /#.
  by rewrite word_broadcast 1:/# uint_small 1:/# /message_word; congr; ring.
rewrite /is_buffer /=; auto => |> ? ? ? ?; split => [j ? ?|lane words ? ? ? h j ? ?]; last by rewrite h /#.
by rewrite word_broadcast 1:/# uint_small 1:/# (_ : j = 0) 1:/#.
qed.

lemma state_xor a offset k (w : W256.t) j :
  0 <= k < 25 => offset = 32 * k =>
  state_of (BArray800.set256d a offset (w +^ BArray800.get256d a offset)) j
  = xor_into (state_of a j) k (w \bits64 j).
proof.
move=> hk ->; rewrite /xor_into nth_mkseq // put_mkseq; apply eq_in_mkseq => i hi /=.
by rewrite BArray800.get_set256E 1,2:/# (eq_sym i) W256.xorwC; case (k = i).
qed.

lemma nth_state a j i : 0 <= j < 4 => 0 <= i < 25 => nth witness (state_of a j) i = BArray800.get64 a (4 * i + j).
proof.
move=> hj hi; rewrite nth_mkseq //=; apply W8u8.wordP => k hk.
by rewrite W256_bits64_bits8 // BArray800.get256d_byte 1:/# BArray800.get64d_byte /#.
qed.

lemma lanes_correct mem old p count n0 :
  shake256_requires p count n0 =>
  hoare[Avx2.mctiny_symmetric_avx2__shake256_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, W64.of_int count, W64.of_int n0)
    ==> digested mem old res p n0 (4 * count)].
proof.
move=> [/= hp [hcount hlen]]; pose m := fun j => message_word mem (p + 1280 * j); proc.
while (0 <= lane <= 4 /\ lanes = W64.of_int count /\ digested mem old digests p n0 (4 * min lane count)
  /\ forall j, 0 <= j < 4 => state_of state j = sponge (m j) n0 (n0 %/ 8 + 1)).
+ if; last first.
  + auto => |> &hr ? ? h _ ?; rewrite ult_small 1,2:/# => ?.
    by rewrite (_ : min (lane{hr} + 1) count = min lane{hr} count) 1:/# h /#.
  wp; while (0 <= i <= 4 /\ 0 <= lane < 4 /\ digested mem old digests p n0 (4 * lane + i)
    /\ state_of state lane = sponge (m lane) n0 (n0 %/ 8 + 1)).
  + auto => |> &hr ? ? ? ? ih final ?; split; first smt().
    have := digestedS mem old digests{hr} p n0 lane{hr} i{hr} _ _ ih => //.
    by rewrite -nth_state // 1:/# final.
  auto => |> &hr ? ? h final ?; rewrite ult_small 1,2:/# => ?; rewrite final //=.
  split => [|digests i ? ? ? finished]; first by rewrite -(lez_minl lane{hr} count) 1:/#.
  by rewrite (_ : 4 * min (lane{hr} + 1) count = 4 * lane{hr} + i) 1:/# finished /#.
wp; while (exists n, Glob.mem = mem /\ (messages, last_0) = (W64.of_int p, W64.of_int (n0 %/ 8))
  /\ (forall j, 0 <= j < 4 => padded \bits64 j = (m j (n0 %/ 8) `&` padding_mask n0) +^ padding_suffix n0)
  /\ cursor n0 n at filled /\ forall j, 0 <= j < 4 => state_of state j = sponge (m j) n0 n); last first.
+ inline Avx2.mctiny_symmetric_avx2__padded_words; unroll for ^while.
  wp; call (broadcast_correct (padding_suffix n0)); wp; call (broadcast_correct (padding_mask n0)).
  call (padding_correct n0); call (gather_correct mem p (n0 %/ 8)); wp; call (last_word_correct n0).
  auto => |> _ _.
  split => [/#|_ _ _ words hw mask hmask suffix hsuffix]; split.
  + exists 0; rewrite cursor0 1:/# /=; split => j hj; first by rewrite hw // hmask // hsuffix.
    by rewrite sponge0 1:/# -mkseq_nseq /state_of 2!mkseq_list /= W4u64.get_zero.
  move=> at filled state stopped n _ hc final; have ->> := cursor_done n0 n at filled _ hc stopped; first smt().
  split => [|digests lane ? ? ?]; first by split => [/#|j ? ?]; rewrite final.
  by rewrite (_ : min lane count = count) 1:/#.
elim* => n.
seq 4 : (#{/~at}{/~state}pre /\ cursor n0 (n + 1) at (if is_full filled then W64.zero else filled)
  /\ forall j, 0 <= j < 4 =>
     sponge (m j) n0 (n + 1) = if is_full filled then keccak_rounds 24 (state_of state j) else state_of state j);
  last first.
+ if; last first.
  + auto => |> &hr _ + + not_full; rewrite not_full /= => hc h.
    by exists (n + 1); rewrite hc /= => j hj; rewrite h.
  wp; ecall (keccak_correct state); skip => |> &hr _ + + full; rewrite full /= => hc h r hr.
  by exists (n + 1); rewrite hc /= => j hj; rewrite hr // h.
seq 1 : (#{/~at}pre /\ 0 <= n <= n0 %/ 8
  /\ (at, filled, offset) = (W64.of_int n, W64.of_int (n %% 17), W64.of_int (n %% 17 * 32))).
+ by auto => |> &hr _ hc _ /(cursor_running _ _ _ _ hc) |>.
if.
+ wp; call (gather_correct mem p n); skip => |> &hr _ before ? ?; rewrite ult_small 1,2:/# => ?.
  split => [/#|_ _ words hw]; have /= [-> ->] := cursor_word n0 n _; first smt().
  move=> /= j ? ?; rewrite sponge_word // uint_small 1:/# (state_xor _ _ (n %% 17)) 1,2:/#.
  by rewrite before // hw.
wp; call (broadcast_correct padding_end); auto => |> &hr padded before ? ?; rewrite ult_small 1,2:/# => ?.
move=> _ words hw.
rewrite cursor_last 1:/# /= => j ? ?; rewrite sponge_last 1:/# uint_small 1:/#.
rewrite (state_xor _ _ (n %% 17)) 1,2:/# (state_xor _ _ 16) // before // hw // padded //.
by rewrite (_ : n0 %/ 8 = n) 1:/#.
qed.

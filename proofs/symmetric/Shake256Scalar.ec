(* jasmin/src/scalar/shake256.jinc *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops SymmetricStatements SymmetricBasics KeccakWords.

op state_of (a : BArray200.t) : W64.t list = mkseq (fun k => BArray200.get64 a k) 25.

(* ---- Keccak-f ------------------------------------------------------------------------------- *)
lemma rho_offset_correct k :
  hoare[Scalar.mctiny_symmetric_scalar__rho_offset :
    lane = k /\ 0 <= k < 25 ==> res = rho_offset k /\ 0 <= res < 64].
proof.
proc; while (lane = k /\ 0 <= t <= 24 /\ rho_walk k t = (offset, x, y)).
+ auto => &hr [#] -> ht ? /(rho_walkS _ _ _ _ _ ht) + ? /= => ->.
  by case (x{hr} + 5 * y{hr} = k) => /= _ /#.
by auto => |> ? ?; rewrite rho_walk0; have := rho_walk24 k; smt().
qed.

lemma keccak_correct s :
  hoare[Scalar.mctiny_symmetric_scalar__keccak_f :
    state_of a = s ==> state_of res = keccak_rounds 24 s].
proof.
proc; while (exists n, 0 <= n <= 24 /\ round = W64.of_int n /\ state_of a = keccak_rounds n s);
  last first.
+ auto => |> &hr; split; first by exists 0; rewrite keccak_rounds0.
  by move=> a round + n ? ? ->>; rewrite ult_small /#.
elim* => n; exlim a => a0; pose f := fun k => BArray200.get64 a0 k.
seq 4 : (0 <= n < 24 /\ round = W64.of_int n /\ keccak_rounds n s = mkseq f 25
  /\ forall k, 0 <= k < 25 => BArray200.get64 b k = after_pi f k).
(* Theta, rho and pi. *)
+ while (0 <= x <= 5 /\ a = a0
    /\ (forall k, 0 <= k < 5 => BArray40.get64 parity k = column_parity f k)
    /\ forall k, 0 <= k < 25 => source_column k < x => BArray200.get64 b k = after_pi f k).
  + wp; while (0 <= x < 5 /\ 0 <= y <= 5 /\ a = a0 /\ effect = column_effect f x
      /\ forall k, 0 <= k < 25 => source_column k < x \/ (source_column k = x /\ k %% 5 < y) =>
         BArray200.get64 b k = after_pi f k).
    + seq 4 : (#pre
        /\ word = W64.rol (f (x + 5 * y) +^ column_effect f x) (rho_offset (x + 5 * y))).
      + wp; ecall (rho_offset_correct (x + 5 * y)); auto => |> &hr *; split => [/#|_ _ ? ?].
        by split => [_|->]; [rewrite /W64.(`|<<|`) W8.to_uint_small 1:/# | rewrite rol0].
      inline *; auto => |> &hr ? ? ? ? ih ?; split => [/#|k ? ?].
      rewrite BArray200.get_set64E 1,2:/# pi_target //.
      by case (source_column k = x{hr} /\ k %% 5 = y{hr}) => [/(after_piE f) ->|? ?] //;
        rewrite ih /#.
    auto => |> &hr ? ? parity ih ?;
      rewrite !parity 1,2:/# W64.xorwC /column_effect /W64.(`|<<|`) /=.
    by split => [k *|b y ? ? ? h]; [rewrite ih /# | split => [/#|k *]; rewrite h /#].
  wp; while (0 <= x <= 5 /\ a = a0
    /\ forall k, 0 <= k < x => BArray40.get64 parity k = column_parity f k).
  + unroll for ^while; auto => |> &hr ? ? ih ?; split => [/#|k ? ?].
    by rewrite BArray40.get_set64E 1,2:/#; case (x{hr} = k) => [->|?] //; rewrite ih /#.
  auto => |> &hr ? ? <-; rewrite ult_small 1,2:/# => ?; split => [/#|parity x ? ? ? h].
  split => [|b x' ? ? ? _ hb]; first by split => [k ? ?|/#]; rewrite h /#.
  by do !(split; first done); move=> k ? ?; rewrite hb /#.
(* Chi and iota. *)
wp; while (0 <= y <= 5 /\ (forall k, 0 <= k < 25 => BArray200.get64 b k = after_pi f k)
  /\ forall k, 0 <= k < 5 * y => BArray200.get64 a k = after_chi (after_pi f) k).
+ wp; while (0 <= y < 5 /\ 0 <= x <= 5
    /\ (forall k, 0 <= k < 25 => BArray200.get64 b k = after_pi f k)
    /\ forall k, 0 <= k < x + 5 * y => BArray200.get64 a k = after_chi (after_pi f) k).
  + auto => |> &hr ? ? ? ? hb ih ?; split => [/#|k ? ?].
    by rewrite !hb 1..3:/# -(after_chiE (after_pi f)) // BArray200.get_set64E 1,2:/#; have := ih k;
      smt().
  by auto => |> &hr ? ? _ _ ? a x ? ? ? h; split => [/#|k ? ?]; rewrite h /#.
auto => |> &hr hn ? before _; split => [/#|a y ? ? ? h]; exists (n + 1); split => [/#|/=].
rewrite (keccak_roundsS n s f) // uint_small 1:/# round_constant //; apply eq_in_mkseq => k hk /=.
rewrite /after_round -!h 1:/#; case (k = 0) => [-> //|?].
by rewrite BArray200.get_set64dE_neq 1:/#.
qed.

(* ---- The sponge ----------------------------------------------------------------------------- *)
lemma last_word_correct n :
  hoare[Scalar.mctiny_symmetric_scalar__last_word :
    len = W64.of_int n /\ 0 <= n < 1280 ==> res = W64.of_int (n %/ 8)].
proof. by proc; inline *; auto => |> ? ?; rewrite shr3 1:/# ult_small /#. qed.

lemma padding_correct n :
  hoare[Scalar.mctiny_symmetric_scalar__last_word_padding :
    len = W64.of_int n /\ 0 <= n < 1280 ==> res = (padding_mask n, padding_suffix n)].
proof. by proc; auto => |> ? ?; have /= := padding_words n _. qed.

lemma state_xor a offset k w :
  0 <= k < 25 => offset = 8 * k =>
  state_of (BArray200.set64d a offset (BArray200.get64d a offset +^ w)) = xor_into (state_of a) k w.
proof.
move=> hk ->; rewrite /xor_into nth_mkseq // put_mkseq; apply eq_in_mkseq => i hi /=.
by rewrite BArray200.get_set64E 1,2:/# (eq_sym i).
qed.

lemma lanes_correct mem old p count n0 :
  shake256_requires p count n0 =>
  hoare[Scalar.mctiny_symmetric_scalar__shake256_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, W64.of_int count, W64.of_int n0)
    ==> digested mem old res p n0 (4 * count)].
proof.
rewrite /shake256_requires /is_buffer /= => -[hp [hcount hlen]]; proc.
while (exists l, Glob.mem = mem /\ 0 <= l <= 4 /\ lane = W64.of_int l
  /\ (messages, lanes, len, last_0)
    = (W64.of_int p, W64.of_int count, W64.of_int n0, W64.of_int (n0 %/ 8))
  /\ digested mem old digests p n0 (4 * min l count)); last first.
+ wp; call (last_word_correct n0); auto => |> _ _; split; first by exists 0 => /#.
  by move=> digests lane + l ? ? ->>; rewrite ult_small 1,2:/# => ?;
    rewrite (_ : min l count = count) 1:/#.
elim* => l; if; last first.
+ auto => |> &hr ? ? h; rewrite !ult_small 1..4:/# => ? ?; exists (l + 1).
  by rewrite (_ : min (l + 1) count = min l count) 1:/# h /#.
case (0 <= l < count); last by exfalso => |> *; smt(ult_small).
pose m := message_word mem (p + 1280 * l).
wp; while (0 <= i <= 4 /\ 0 <= l < 4 /\ index = W64.of_int (4 * l)
  /\ state_of state = sponge m n0 (n0 %/ 8 + 1)
  /\ digested mem old digests p n0 (4 * l + i)).
+ auto => |> &hr ? ? ? ? final ih ?; split; first smt().
  have := digestedS mem old digests{hr} p n0 l i{hr} _ _ ih => //.
  by rewrite uint_small 1:/# /digest_word -/m -final nth_mkseq 1:/#.
wp; while (exists n, Glob.mem = mem /\ 0 <= l < 4
  /\ (messages, lane, len, last_0)
    = (W64.of_int p, W64.of_int l, W64.of_int n0, W64.of_int (n0 %/ 8))
  /\ cursor n0 n at filled /\ state_of state = sponge m n0 n); last first.
+ unroll for ^while; auto => |> &hr ? ? h _ _ ?; split.
  + exists 0; rewrite cursor0 1:/# sponge0 1:/# -mkseq_nseq /state_of 2!mkseq_list /= /#.
  move=> at filled state stopped n _ hc final; have ->> := cursor_done n0 n at filled _ hc stopped;
    first smt().
  rewrite final (mulzC l) /=; split => [|digests i ? ? ? finished];
    first by rewrite -(lez_minl l count) 1:/#.
  by exists (l + 1); rewrite (_ : 4 * min (l + 1) count = 4 * l + i) 1:/# finished /#.
elim* => n.
seq 6 : (#{/~at}{/~state}pre /\ cursor n0 (n + 1) at (if is_full filled then W64.zero else filled)
  /\ sponge m n0 (n + 1)
    = if is_full filled then keccak_rounds 24 (state_of state) else state_of state); last first.
+ if; last by auto => |> &hr ? ? + + not_full; rewrite not_full /= => ? h; exists (n + 1);
    rewrite h.
  wp; ecall (keccak_correct (state_of state)).
  by skip => |> &hr ? ? + + full; rewrite full /= => ? h r hr; exists (n + 1); rewrite h.
seq 4 : (#{/~at}pre /\ 0 <= n <= n0 %/ 8 /\ word = m n
  /\ (at, filled, index) = (W64.of_int n, W64.of_int (n %% 17), W64.of_int (n %% 17))).
+ auto => |> &hr ? ? hc _ /(cursor_running _ _ _ _ hc) |> ? ?.
  by rewrite uint_small 1:/# /m /message_word; congr; ring.
if.
+ auto => |> &hr ? ? before ? ?; rewrite ult_small 1,2:/# => ?.
  have /= [-> ->] := cursor_word n0 n _; first smt().
  by rewrite sponge_word // uint_small 1:/# (state_xor _ _ (n %% 17)) 1:/# // before.
wp; call (padding_correct n0); skip => |> &hr ? ? before ? ?; rewrite ult_small 1,2:/# => ?.
rewrite cursor_last 1:/# sponge_last 1:/# uint_small 1:/# /JUtils.(`<<`) /=.
by rewrite (state_xor _ _ (n %% 17)) 1:/# // (state_xor _ _ 16) // before.
qed.

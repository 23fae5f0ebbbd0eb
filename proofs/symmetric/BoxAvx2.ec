(* jasmin/src/common/secretbox.jinc and its exports, on the AVX2 back end. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements BoxStatements SymmetricBasics SymmetricTags.
require import SymmetricTermination Salsa20Words Poly1305Spec Poly1305Avx2 BoxLayout.
require Salsa20Avx2.

lemma avx2_uncut n :
  phoare[Avx2.mctiny_symmetric_avx2__at_most :
    value = W64.of_int n /\ 0 <= n <= limit <= 10240 ==> res = W64.of_int n] = 1%r.
proof. by proc; auto => |> &hr ? ? ?; rewrite ult_small /#. qed.

lemma avx2_lane_blocks n :
  phoare[Avx2.mctiny_symmetric_avx2__lane_blocks :
    arg = W64.of_int n /\ 0 <= n <= 10208 ==> res = W64.of_int (box_blocks n)] = 1%r.
proof. by proc; auto => |> ? ?; rewrite blocks_word. qed.

lemma avx2_clear_key_room mem p count n :
  box_requires p count n =>
  phoare[Avx2.mctiny_symmetric_avx2__clear_key_room :
    Glob.mem = mem /\ arg = (W64.of_int p, W64.of_int count, W64.of_int (box_blocks n))
    ==> rooms_cleared mem Glob.mem p (box_stride n) count] = 1%r.
proof.
move=> ^ required [[? /= ?] [? [? _]]]; proc.
while ((staging, lanes, blocks) = (W64.of_int p, W64.of_int count, W64.of_int (box_blocks n))
  /\ W64.to_uint lane <= count /\ rooms_cleared mem Glob.mem p (box_stride n) (W64.to_uint lane))
  (count - W64.to_uint lane) => [z|]; last first.
+ by auto => |>; rewrite rooms_cleared0 /=; smt(W64.ultE uint_small).
exlim (W64.to_uint lane) => l; cfold 5; unroll for ^while; wp; call (avx2_uncut (l * box_stride n)).
auto => |> &hr _ ih; rewrite W64.ultE uint_small 1:/# => more.
have /= ? := W64.to_uint_cmp lane{hr}.
have ? := box_lane p count n (W64.to_uint lane{hr}) required _; first smt().
split; first by rewrite start_word /#.
move=> _ _ _; rewrite W64.to_uintD_small /= 1:/# !uint_small 1..4:/#.
by have /= := rooms_clearedS _ _ _ _ _ _ ih; smt().
qed.

lemma avx2_xor_texts mem p ks ns count n :
  box_requires p count n =>
  phoare[Avx2.mctiny_symmetric_avx2__xsalsa20_xor_lanes :
    rooms_cleared mem Glob.mem p (box_stride n) count
    /\ arg = (W64.of_int (p + 10240), W64.of_int p, ks, ns, W64.of_int (count * box_blocks n),
              W64.of_int (box_blocks n))
    ==> encrypted mem Glob.mem p ks ns count n] = 1%r.
proof.
move=> required; have [blocks [_ total]] := box_bounds _ _ _ required.
have ^ sizes [apart _] := box_xsalsa20_requires _ _ _ required.
conseq avx2_xsalsa20_xor_lanes_ends (: _ ==> encrypted mem Glob.mem p ks ns count n) => //.
exlim Glob.mem => cleared.
conseq (Salsa20Avx2.xor_lanes_correct cleared _ _ ks ns _ _ apart total blocks) => |> zeros after h.
apply (encryptedP _ _ _ _ _ _ _ _ required zeros).
by apply (xsalsa20_ensuresP _ _ _ _ _ _ _ _ _ sizes _ h) => /#.
qed.

lemma avx2_encrypt_lanes mem p ks ns count n :
  box_requires p count n =>
  phoare[Avx2.mctiny_symmetric_avx2__encrypt_lanes :
    Glob.mem = mem /\ arg = (W64.of_int p, ks, ns, W64.of_int count, W64.of_int n)
    ==> encrypted mem Glob.mem p ks ns count n] = 1%r.
proof.
move=> ^ required [_ [_ [? _]]]; have [_ [_ ?]] := box_bounds _ _ _ required; proc.
call (avx2_xor_texts mem p ks ns count n required); wp; call (avx2_uncut (count * box_blocks n)).
wp; call (avx2_clear_key_room mem p count n required); call (avx2_lane_blocks n).
by auto => |> /#.
qed.

lemma avx2_authenticate_lanes p count n h :
  box_requires p count n => 0 <= h <= 10240 =>
  phoare[Avx2.mctiny_symmetric_avx2__authenticate_lanes :
    (staging, lanes, len, half) = (W64.of_int p, W64.of_int count, W64.of_int n, h)
    ==> poly1305_ensures Glob.mem (p + 10240) (p + (h + 32)) count (box_stride n) n res] = 1%r.
proof.
move=> ^ required [_ [_ [? _]]] /(box_poly1305_requires _ _ _ _ required) sizes.
proc; exlim Glob.mem, tags => mem old; call (avx2_poly1305_lanes mem old _ _ _ _ _ sizes).
by wp; call (avx2_lane_blocks n); auto => |>; rewrite box_strideE mulzC /#.
qed.

(* ---- The functions that the packet handler calls -------------------------------------------- *)
lemma avx2_seal_lanes mem old p ks ns count n :
  box_requires p count n =>
  phoare[Avx2.mctiny_symmetric_avx2__seal_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, ks, ns, W64.of_int count, W64.of_int n)
    ==> seal_ensures mem Glob.mem p ks ns count n res] = 1%r.
proof.
move=> ^ required [_ [[? ?] [[? ?] _]]]; proc.
call (avx2_authenticate_lanes p count n 10240 required _) => //.
wp; call (avx2_encrypt_lanes mem p ks ns count n required).
call (avx2_uncut n); call (avx2_uncut count); auto => |>.
smt(seal_ensuresP).
qed.

lemma avx2_open_lanes mem ts p ks ns count n :
  box_requires p count n =>
  phoare[Avx2.mctiny_symmetric_avx2__open_lanes :
    Glob.mem = mem /\ arg = (ts, W64.of_int p, ks, ns, W64.of_int count, W64.of_int n)
    ==> open_ensures mem Glob.mem p ks ns count n ts res] = 1%r.
proof.
move=> ^ required [_ [[? ?] [[? ?] _]]]; proc.
wp; call (: b = ts /\ tags_are_poly1305 Glob.mem p count n a
  ==> exists own, tags_are_poly1305 Glob.mem p count n own /\ tags_ensures own ts res).
+ conseq avx2_compare_tags_ends (: _ ==> exists own,
    tags_are_poly1305 Glob.mem p count n own /\ tags_ensures own ts res) => [/#|].
  by exlim a => own; conseq (avx2_compare_tags own ts) => /#.
wp; call (avx2_authenticate_lanes p count n 0 required _) => //.
wp; while true (inc - i); first by auto => /#.
wp; call (avx2_encrypt_lanes mem p ks ns count n required).
call (avx2_uncut n); call (avx2_uncut count); auto => |>.
smt(tags_of_inputs open_ensuresP).
qed.

(* ---- The exports ---------------------------------------------------------------------------- *)
lemma avx2_clear_ends : islossless Avx2.mctiny_symmetric_avx2__clear_registers.
proof. by islossless. qed.

lemma avx2_poly1305 : theorem_avx2_poly1305.
proof.
move=> mem old p count n ^ required [_ [? [? _]]]; proc; call avx2_clear_ends.
call (avx2_authenticate_lanes p count n 0 required _) => //.
call (avx2_uncut n); call (avx2_uncut count); auto => |>.
smt(tags_of_inputs).
qed.

lemma avx2_seal : theorem_avx2_seal.
proof.
move=> mem old p ks ns count n required; proc; call avx2_clear_ends.
by call (avx2_seal_lanes mem old p ks ns count n required); auto.
qed.

lemma avx2_open : theorem_avx2_open.
proof.
move=> mem ts p ks ns count n required; proc; call avx2_clear_ends.
by call (avx2_open_lanes mem ts p ks ns count n required); auto.
qed.

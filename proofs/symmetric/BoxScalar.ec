(* jasmin/src/common/secretbox.jinc and its exports, on the scalar back end. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements BoxStatements SymmetricBasics SymmetricTags.
require import SymmetricTermination Salsa20Words Poly1305Spec Poly1305Scalar BoxLayout.
require Salsa20Scalar.

lemma scalar_uncut n :
  phoare[Scalar.mctiny_symmetric_scalar__at_most :
    value = W64.of_int n /\ 0 <= n <= limit <= 10240 ==> res = W64.of_int n] = 1%r.
proof. by proc; auto => |> &hr ? ? ?; rewrite ult_small /#. qed.

lemma scalar_lane_blocks n :
  phoare[Scalar.mctiny_symmetric_scalar__lane_blocks :
    arg = W64.of_int n /\ 0 <= n <= 10208 ==> res = W64.of_int (box_blocks n)] = 1%r.
proof. by proc; auto => |> ? ?; rewrite blocks_word. qed.

lemma scalar_clear_key_room mem p count n :
  box_requires p count n =>
  phoare[Scalar.mctiny_symmetric_scalar__clear_key_room :
    Glob.mem = mem /\ arg = (W64.of_int p, W64.of_int count, W64.of_int (box_blocks n))
    ==> rooms_cleared mem Glob.mem p (box_stride n) count] = 1%r.
proof.
move=> ^ required [[? /= ?] [? [? _]]]; proc.
while ((staging, lanes, blocks) = (W64.of_int p, W64.of_int count, W64.of_int (box_blocks n))
  /\ W64.to_uint lane <= count /\ rooms_cleared mem Glob.mem p (box_stride n) (W64.to_uint lane))
  (count - W64.to_uint lane) => [z|]; last first.
+ by auto => |>; rewrite rooms_cleared0 /=; smt(W64.ultE uint_small).
exlim (W64.to_uint lane) => l; cfold 5; unroll for ^while; wp;
  call (scalar_uncut (l * box_stride n)).
auto => |> &hr _ ih; rewrite W64.ultE uint_small 1:/# => more.
have /= ? := W64.to_uint_cmp lane{hr}.
have ? := box_lane p count n (W64.to_uint lane{hr}) required _; first smt().
split; first by rewrite start_word /#.
move=> _ _ _; rewrite W64.to_uintD_small /= 1:/# !uint_small 1..4:/#.
by have /= := rooms_clearedS _ _ _ _ _ _ ih; smt().
qed.

lemma scalar_xor_texts mem p ks ns count n :
  box_requires p count n =>
  phoare[Scalar.mctiny_symmetric_scalar__xsalsa20_xor_lanes :
    rooms_cleared mem Glob.mem p (box_stride n) count
    /\ arg = (W64.of_int (p + 10240), W64.of_int p, ks, ns, W64.of_int (count * box_blocks n),
              W64.of_int (box_blocks n))
    ==> encrypted mem Glob.mem p ks ns count n] = 1%r.
proof.
move=> required; have [blocks [_ total]] := box_bounds _ _ _ required.
have ^ sizes [apart _] := box_xsalsa20_requires _ _ _ required.
conseq scalar_xsalsa20_xor_lanes_ends (: _ ==> encrypted mem Glob.mem p ks ns count n) => //.
exlim Glob.mem => cleared.
conseq (Salsa20Scalar.xor_lanes_correct cleared _ _ ks ns _ _ apart total blocks) => |>.
move=> zeros after h; apply (encryptedP _ _ _ _ _ _ _ _ required zeros).
by apply (xsalsa20_ensuresP _ _ _ _ _ _ _ _ _ sizes _ h) => /#.
qed.

lemma scalar_encrypt_lanes mem p ks ns count n :
  box_requires p count n =>
  phoare[Scalar.mctiny_symmetric_scalar__encrypt_lanes :
    Glob.mem = mem /\ arg = (W64.of_int p, ks, ns, W64.of_int count, W64.of_int n)
    ==> encrypted mem Glob.mem p ks ns count n] = 1%r.
proof.
move=> ^ required [_ [_ [? _]]]; have [_ [_ ?]] := box_bounds _ _ _ required; proc.
call (scalar_xor_texts mem p ks ns count n required); wp;
  call (scalar_uncut (count * box_blocks n)).
wp; call (scalar_clear_key_room mem p count n required); call (scalar_lane_blocks n).
by auto => |> /#.
qed.

lemma scalar_authenticate_lanes p count n h :
  box_requires p count n => 0 <= h <= 10240 =>
  phoare[Scalar.mctiny_symmetric_scalar__authenticate_lanes :
    (staging, lanes, len, half) = (W64.of_int p, W64.of_int count, W64.of_int n, h)
    ==> poly1305_ensures Glob.mem (p + 10240) (p + (h + 32)) count (box_stride n) n res] = 1%r.
proof.
move=> ^ required [_ [_ [? _]]] /(box_poly1305_requires _ _ _ _ required) sizes.
proc; exlim Glob.mem, tags => mem old; call (scalar_poly1305_lanes mem old _ _ _ _ _ sizes).
by wp; call (scalar_lane_blocks n); auto => |>; rewrite box_strideE mulzC /#.
qed.

(* ---- The functions that the packet handler calls -------------------------------------------- *)
lemma scalar_seal_lanes mem old p ks ns count n :
  box_requires p count n =>
  phoare[Scalar.mctiny_symmetric_scalar__seal_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, ks, ns, W64.of_int count, W64.of_int n)
    ==> seal_ensures mem Glob.mem p ks ns count n res] = 1%r.
proof.
move=> ^ required [_ [[? ?] [[? ?] _]]]; proc.
call (scalar_authenticate_lanes p count n 10240 required _) => //.
wp; call (scalar_encrypt_lanes mem p ks ns count n required).
call (scalar_uncut n); call (scalar_uncut count); auto => |>.
smt(seal_ensuresP).
qed.

lemma scalar_open_lanes mem ts p ks ns count n :
  box_requires p count n =>
  phoare[Scalar.mctiny_symmetric_scalar__open_lanes :
    Glob.mem = mem /\ arg = (ts, W64.of_int p, ks, ns, W64.of_int count, W64.of_int n)
    ==> open_ensures mem Glob.mem p ks ns count n ts res] = 1%r.
proof.
move=> ^ required [_ [[? ?] [[? ?] _]]]; proc.
wp; call (: b = ts /\ tags_are_poly1305 Glob.mem p count n a
  ==> exists own, tags_are_poly1305 Glob.mem p count n own /\ tags_ensures own ts res).
+ conseq scalar_compare_tags_ends (: _ ==> exists own,
    tags_are_poly1305 Glob.mem p count n own /\ tags_ensures own ts res) => [/#|].
  by exlim a => own; conseq (scalar_compare_tags own ts) => /#.
wp; call (scalar_authenticate_lanes p count n 0 required _) => //.
wp; while true (inc - i); first by auto => /#.
wp; call (scalar_encrypt_lanes mem p ks ns count n required).
call (scalar_uncut n); call (scalar_uncut count); auto => |>.
smt(tags_of_inputs open_ensuresP).
qed.

(* ---- The exports ---------------------------------------------------------------------------- *)
lemma scalar_clear_ends : islossless Scalar.mctiny_symmetric_scalar__clear_registers.
proof. by islossless. qed.

lemma scalar_poly1305 : theorem_scalar_poly1305.
proof.
move=> mem old p count n ^ required [_ [? [? _]]]; proc; call scalar_clear_ends.
call (scalar_authenticate_lanes p count n 0 required _) => //.
call (scalar_uncut n); call (scalar_uncut count); auto => |>.
smt(tags_of_inputs).
qed.

lemma scalar_seal : theorem_scalar_seal.
proof.
move=> mem old p ks ns count n required; proc; call scalar_clear_ends.
by call (scalar_seal_lanes mem old p ks ns count n required); auto.
qed.

lemma scalar_open : theorem_scalar_open.
proof.
move=> mem ts p ks ns count n required; proc; call scalar_clear_ends.
by call (scalar_open_lanes mem ts p ks ns count n required); auto.
qed.

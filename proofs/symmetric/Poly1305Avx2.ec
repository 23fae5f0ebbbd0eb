(* The AVX2 `poly1305_lanes` terminates with the spec's tag for every lane. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements SymmetricBasics.
require import Poly1305Spec Poly1305Vectors Poly1305FourLanes.
require Poly1305Scalar.

(* ---- Storing four tags ----------------------------------------------------------------------- *)
lemma interleaved low high :
  let tag = fun j => pack2 [lane64 j low; lane64 j high] in
  truncateu128 (VPUNPCKL_4u64 low high) = tag 0 /\ truncateu128 (VPUNPCKH_4u64 low high) = tag 1
  /\ VEXTRACTI128 (VPUNPCKL_4u64 low high) W8.one = tag 2
  /\ VEXTRACTI128 (VPUNPCKH_4u64 low high) W8.one = tag 3.
proof.
have low_half : forall (w : W256.t), truncateu128 w = w \bits128 0 by move=> w; rewrite bits128_div.
rewrite /= !low_half /VEXTRACTI128 W8.nth_one /= b2i1 /lane64 /VPUNPCKL_4u64 /VPUNPCKH_4u64.
by rewrite /VPUNPCKL_2u64 /VPUNPCKH_2u64 /interleave_gen /get_lo_2u64 /get_hi_2u64.
qed.

lemma tag_set (tags : BArray128.t) at w lane :
  0 <= lane < 8 => at %% 16 = 0 =>
  BArray128.sub (BArray128.set128d tags at w) (16 * lane) 16
  = if at = 16 * lane then W16u8.to_list w else BArray128.sub tags (16 * lane) 16.
proof.
move=> hl hat; case (at = 16 * lane) => ?.
+ apply (eq_from_nth W8.zero); rewrite BArray128.size_sub // => i hi.
  by rewrite BArray128.nth_sub // W16u8.nth_to_list BArray128.get8_set128dE /#.
by apply eq_in_mkseq => i hi /=; rewrite BArray128.get8_set128dE /#.
qed.

(* Four more lanes get their tags, where the lanes before them have theirs. *)
lemma poly1305_four_correct mem k m count step n b :
  poly1305_requires k m count step n => 0 <= b <= count - 4 => step <= 1280 => n <= 1232 =>
  hoare[Avx2.mctiny_symmetric_avx2__poly1305_four :
    Glob.mem = mem /\ poly1305_ensures mem k m b step n tags
    /\ (keys, messages, first_0, stride, len)
       = (W64.of_int k, W64.of_int m, W64.of_int b, W64.of_int step, W64.of_int n)
    ==> poly1305_ensures mem k m (b + 4) step n res].
proof.
move=> requires ? ? ?; have [? ?] : 0 <= n <= step /\ count <= 8 by smt().
have [? ?] := lane_start count step (b + 3) _ _; 1,2: smt().
have [? ?] := lane_start 5 step b _ _; 1,2: smt().
proc; inline Avx2.mctiny_symmetric_avx2__at_most.
wp; call (four_tags_correct mem k m (b * step) step n _); first smt().
wp; skip => |> &hr before; rewrite !ult_small 1..6:/#.
do 3!rewrite (_ : Int.(<) _ _ = false) 1:/# /=.
move=> [low high] /= tagged l hl; have /= [#] -> -> -> -> := interleaved low high.
rewrite !uint_small 1..4:/# !tag_set 1..8:/# (tagged 0) 1:// (tagged 1) 1:// (tagged 2) 1://.
by rewrite (tagged 3) 1://; have := before l; rewrite /tag_at /#.
qed.

(* ---- Termination ----------------------------------------------------------------------------- *)
lemma limbs_carry_ends : islossless Avx2.mctiny_symmetric_avx2__limbs_carry.
proof. by islossless; while true (4 - i); auto => /#. qed.

lemma limbs_add_ends : islossless Avx2.mctiny_symmetric_avx2__limbs_add.
proof. by islossless; while true (5 - i); auto => /#. qed.

hint exact lossless : limbs_carry_ends limbs_add_ends.

lemma limbs_reduce_ends : islossless Avx2.mctiny_symmetric_avx2__limbs_reduce.
proof. by islossless. qed.

lemma four_messages_ends : islossless Avx2.mctiny_symmetric_avx2__four_messages.
proof.
islossless; 2,3: by (while true (5 - i) => [?|]); inline *; auto => /#.
while true (77 - W64.to_uint steps) => [z|]; last by auto => /= *; rewrite W64.ultE /= /#.
wp; call (: true ==> true); first by islossless.
call limbs_reduce_ends; call limbs_add_ends; call (: true ==> true); first by islossless.
inline *; auto => |> &hr; rewrite W64.ultE /= => ?.
by rewrite W64.to_uintD_small /= /#.
qed.

lemma limbs_freeze_ends : islossless Avx2.mctiny_symmetric_avx2__limbs_freeze.
proof. by islossless; while true (5 - i); auto => /#. qed.

hint exact lossless : four_messages_ends limbs_freeze_ends.

lemma poly1305_four_ends : islossless Avx2.mctiny_symmetric_avx2__poly1305_four.
proof. by islossless. qed.

(* ---- The group ------------------------------------------------------------------------------- *)
lemma avx2_poly1305_lanes mem old k m count step n :
  poly1305_requires k m count step n =>
  phoare[Avx2.mctiny_symmetric_avx2__poly1305_lanes :
    Glob.mem = mem
    /\ arg = (old, W64.of_int k, W64.of_int m, W64.of_int count, W64.of_int step, W64.of_int n)
    ==> Glob.mem = mem /\ poly1305_ensures mem k m count step n res] = 1%r.
proof.
move=> requires; have [#] * : 0 <= n <= step /\ step <= 10240 /\ 0 <= count <= 8 by smt().
proc; have [long|short] :
  (count < 4 \/ 1280 < step \/ 1232 < n) \/ 4 <= count /\ step <= 1280 /\ n <= 1232 by smt().
+ rcondf 4; first by auto => |>; rewrite !ult_small 1..4:/# !ule_small /#.
  by call (Poly1305Scalar.avx2_poly1305_each mem old k m count step n requires); auto.
rcondt 4; first by auto => |>; rewrite !ult_small 1..4:/# !ule_small /#.
conseq (: true ==> true) (: _ ==> poly1305_ensures mem k m count step n tags) => //;
  last by islossless; apply poly1305_four_ends.
seq 5 : (Glob.mem = mem /\ poly1305_ensures mem k m 4 step n tags
  /\ (keys, messages, lanes, stride, len)
     = (W64.of_int k, W64.of_int m, W64.of_int count, W64.of_int step, W64.of_int n)).
+ by call (poly1305_four_correct mem k m count step n 0 requires _ _ _); 4: auto; smt().
if; last by skip => |> &hr; rewrite ult_small /#.
call (poly1305_four_correct mem k m count step n (count - 4) requires _ _ _); 1..3: smt().
by auto; rewrite /LEA_64 => |> &hr before _ l ?; apply before => /#.
qed.

(* The two versions of compare_tags. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JModel_x86.
require import SymmetricStatements SymmetricBasics.

(* Bit `lane` of the result is set exactly if that lane's two tags are equal. *)
op tags_ensures (a b : BArray128.t) (result : W64.t) : bool = forall lane,
  result.[lane]
  = (0 <= lane < 8 /\ BArray128.sub a (16 * lane) 16 = BArray128.sub b (16 * lane) 16).

op same_bytes (a b : BArray128.t) (start len : int) : bool =
  forall i, 0 <= i < len => BArray128.get8 a (start + i) = BArray128.get8 b (start + i).

op [smt_opaque] same_tag (a b : BArray128.t) (lane : int) : bool = same_bytes a b (16 * lane) 16.

lemma tags_ensuresP a b (result : W64.t) :
  (forall lane, result.[lane] = (0 <= lane < 8 /\ same_tag a b lane)) => tags_ensures a b result.
proof. by move=> h lane; rewrite h /BArray128.sub eq_mkseqP. qed.

lemma flag_bit c k : (W64.of_int (b2i c)).[k] = (c /\ k = 0).
proof. by case c; rewrite /b2i //= W64.nth_one. qed.

(* ---- Scalar --------------------------------------------------------------------------------- *)
lemma same_word a b p : BArray128.get64d a p = BArray128.get64d b p <=> same_bytes a b p 8.
proof.
split => [h i hi|h]; first by rewrite -!BArray128.get64d_byte // h.
by apply W8u8.wordP => i hi; rewrite !BArray128.get64d_byte // h.
qed.

lemma no_difference (a b c d : W64.t) : (a +^ b) `|` (c +^ d) = W64.zero <=> a = b /\ c = d.
proof.
split => [/W64.wordP h|[-> ->] //].
by split; apply W64.wordP => i /h /=; rewrite /(^^) /#.
qed.

lemma borrows_if_same a b lane :
  (W64.subc ((BArray128.get64 a (2 * lane) +^ BArray128.get64 b (2 * lane))
     `|` (BArray128.get64 a (2 * lane + 1) +^ BArray128.get64 b (2 * lane + 1))) W64.one false).`1
  = same_tag a b lane.
proof.
have borrow : forall w, (W64.subc w W64.one false).`1 = (w = W64.zero).
+ by move=> w; rewrite W64.subcE /borrow_sub /b2i W64.to_uint_eq /=; smt(W64.to_uint_cmp).
rewrite borrow no_difference !same_word /same_tag eq_iff; split => [[low high] i hi|h].
+ by have := low i; have := high (i - 8); smt().
by split => i hi; [have := h i | have := h (8 + i)]; smt().
qed.

lemma shifted_in (v : W64.t) c k :
  (W64.addc v v c).`2.[k] = if k = 0 then c else k < 64 /\ v.[k - 1].
proof.
rewrite W64.addcE /=; have -> : v + v = v `<<<` 1.
+ by rewrite W64.to_uint_eq W64.to_uint_shl // W64.to_uintD /= /#.
rewrite -W64.orw_disjoint; last by rewrite /= flag_bit; smt(W64.get_out).
by apply W64.wordP => i hi; rewrite /= flag_bit; smt(W64.get_out).
qed.

lemma scalar_compare_tags a0 b0 :
  hoare[Scalar.mctiny_symmetric_scalar__compare_tags : arg = (a0, b0) ==> tags_ensures a0 b0 res].
proof.
proc; while (a = a0 /\ b = b0 /\ inc = -1 /\ -1 <= lane < 8
  /\ forall k, verdicts.[k] = (0 <= k < 7 - lane /\ same_tag a0 b0 (lane + 1 + k))).
+ auto => |> &hr ? ? ih ?; split => [/#|k].
  by rewrite shifted_in borrows_if_same ih /#.
auto => |>; split => [/#|lane v ? ? ? h]; apply tags_ensuresP => k.
by rewrite h /#.
qed.

(* ---- AVX2 ----------------------------------------------------------------------------------- *)
lemma compared_byte (x y : W8.t) : W8.msb (W16u8.wcmp (=) x y) = (x = y).
proof.
rewrite /wcmp; have -> : (W8.to_sint x = W8.to_sint y) = (x = y).
+ rewrite !W8.to_sintE /smod W8.to_uint_eq.
  by have := W8.to_uint_cmp x; have := W8.to_uint_cmp y; move=> /= /#.
by case (x = y); rewrite /msb.
qed.

lemma mask_bit (x y : W128.t) i :
  (MOVEMASK_16u8 (VPCMPEQ_16u8 x y)).[i] = (0 <= i < 16 /\ x \bits8 i = y \bits8 i).
proof.
case (0 <= i < 32) => hi; last by rewrite W32.get_out /#.
rewrite /MOVEMASK_16u8; beta zeta; rewrite W32.get_bits2w //.
case (0 <= i < 16) => low; last by rewrite nth_out // size_map W16u8.size_to_list.
rewrite (nth_map W8.zero) 1:W16u8.size_to_list // W16u8.nth_to_list.
by rewrite /VPCMPEQ_16u8 W16u8.map2bE // compared_byte.
qed.

lemma carry_if_full (mask : W32.t) (p : int -> bool) :
  (forall i, mask.[i] = (0 <= i < 16 /\ p i)) =>
  (zeroextu64 mask + W64.one) `>>` W8.of_int 16 = W64.of_int (b2i (forall i, 0 <= i < 16 => p i)).
proof.
move=> h; have ones := W32.of_int_powm1 16.
have small : W32.to_uint mask = W32.to_uint mask %% 2 ^ 16.
+ rewrite -W32.to_uint_and_mod //; congr; apply W32.wordP => i hi.
  by rewrite W32.andwE ones // h /#.
have -> : (forall i, 0 <= i < 16 => p i) = (mask = W32.of_int (2 ^ 16 - 1)).
+ rewrite eq_iff W32.wordP; split => hp i hi; first by rewrite h ones // /#.
  by have := hp i _; rewrite 1:/# h ones // /#.
rewrite W32.to_uint_eq /W2u32.zeroextu64 W64.shr_shrw //= W64.shrDP //=; congr.
by move: small => /= /#.
qed.

lemma avx2_compare_tags a0 b0 :
  hoare[Avx2.mctiny_symmetric_avx2__compare_tags : arg = (a0, b0) ==> tags_ensures a0 b0 res].
proof.
proc; while (a = a0 /\ b = b0 /\ 0 <= lane <= 8
  /\ forall k, verdicts.[k] = (0 <= k < lane /\ same_tag a0 b0 k)).
+ auto => |> &hr ? ? ih ?; split => [/#|k].
  rewrite (carry_if_full _
    (fun i => BArray128.get8 a0 (16 * lane{hr} + i) = BArray128.get8 b0 (16 * lane{hr} + i))).
  + by move=> i; rewrite mask_bit; case (0 <= i < 16) => //= hi; rewrite !BArray128.get128d_byte.
  rewrite W64.shl_shlw 1:/# /= flag_bit ih -/(same_bytes a0 b0 (16 * lane{hr}) 16).
  by rewrite -/(same_tag a0 b0 lane{hr}) /#.
auto => |>; split => [/#|lane v ? ? ? h]; apply tags_ensuresP => k.
by rewrite h /#.
qed.

(* jasmin/src/common/poly1305.jinc *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements SymmetricBasics Poly1305Spec.
import IntOrder.

abbrev two60 = 1152921504606846976.
abbrev two64 = 18446744073709551616.

(* ---- Numbers of two and three limbs --------------------------------------------------------- *)
op two_limbs (low high : W64.t) : int = W64.to_uint low + two64 * W64.to_uint high.

op three_limbs (low high top : W64.t) : int = two_limbs low high + two128 * W64.to_uint top.

op limbs_value (h : BArray24.t) : int =
  three_limbs (BArray24.get64 h 0) (BArray24.get64 h 1) (BArray24.get64 h 2).

lemma limb_range (w : W64.t) : 0 <= W64.to_uint w < two64.
proof. by have /= := W64.to_uint_cmp w. qed.

lemma two_limbs_range low high : 0 <= two_limbs low high < two128.
proof. smt(limb_range). qed.

lemma addc_value (x y : W64.t) c :
  W64.to_uint (W64.addc x y c).`2 + two64 * b2i (W64.addc x y c).`1
  = W64.to_uint x + W64.to_uint y + b2i c.
proof. by have := W64.addcP x y c; case (W64.addc x y c). qed.

lemma add_two x0 x1 y0 y1 :
  let (low, high) = (W64.addc x0 y0 false, W64.addc x1 y1 (W64.addc x0 y0 false).`1) in
  two_limbs low.`2 high.`2 + two128 * b2i high.`1 = two_limbs x0 x1 + two_limbs y0 y1.
proof.
by have := addc_value x0 y0 false; have := addc_value x1 y1 (W64.addc x0 y0 false).`1; smt().
qed.

lemma add_two_mod x0 x1 y0 y1 :
  two_limbs (W64.addc x0 y0 false).`2 (W64.addc x1 y1 (W64.addc x0 y0 false).`1).`2
  = (two_limbs x0 x1 + two_limbs y0 y1) %% two128.
proof.
have /= <- := add_two x0 x1 y0 y1.
by rewrite mulzC modzMDr pmod_small // two_limbs_range.
qed.

lemma add_three x0 x1 x2 y0 y1 y2 :
  W64.to_uint x2 + W64.to_uint y2 < 16 =>
  three_limbs (W64.addc x0 y0 false).`2 (W64.addc x1 y1 (W64.addc x0 y0 false).`1).`2
    (W64.addc x2 y2 (W64.addc x1 y1 (W64.addc x0 y0 false).`1).`1).`2
  = three_limbs x0 x1 x2 + three_limbs y0 y1 y2.
proof.
rewrite /three_limbs; have /= := add_two x0 x1 y0 y1.
move: (W64.addc x1 _ _) => high; have := addc_value x2 y2 high.`1.
by have := limb_range (W64.addc x2 y2 high.`1).`2; smt().
qed.

lemma mulu_value (a b : W64.t) :
  two_limbs (W64.mulu a b).`2 (W64.mulu a b).`1 = W64.to_uint a * W64.to_uint b.
proof. by rewrite W64.muluE -W64.mulhiP. qed.

lemma product_bound (a b : W64.t) m n :
  W64.to_uint a <= m => W64.to_uint b <= n => 0 <= W64.to_uint a * W64.to_uint b <= m * n.
proof. by move=> ha hb; rewrite mulr_ge0 3:ler_pmul; smt(limb_range). qed.

(* ---- The key -------------------------------------------------------------------------------- *)
op holds_r (r : BArray24.t) (n : int) : bool =
  let (r0, r1) = (W64.to_uint (BArray24.get64 r 0), W64.to_uint (BArray24.get64 r 1)) in
  r0 < two60 /\ r1 < two60 /\ r1 %% 4 = 0 /\ W64.to_uint (BArray24.get64 r 2) = 5 * (r1 %/ 4)
  /\ n = r0 + two64 * r1.

lemma and_below (w : W64.t) n : fits n => W64.to_uint (w `&` W64.of_int n) <= n.
proof. by move=> hn; rewrite W64.andwC -{2}(uint_small n) // -W64.uleE W64.ule_andw. qed.

lemma clamp_correct k :
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_clamp :
    keys + start = W64.of_int k /\ is_buffer k 32 ==> holds_r res (key_r Glob.mem k)].
proof.
proc; auto => &hr /= [at [? /= ?]];
  rewrite W64.WRingA.addrA at /holds_r /key_r /= !uint_small 1,2:/#.
rewrite !(W64.andwC (W64.of_int _)).
have := and_below (loadW64 Glob.mem{hr} k) 1152921487695413247 _ => //.
have := and_below (loadW64 Glob.mem{hr} (k + 8)) 1152921487695413244 _ => //.
pose r1 := loadW64 _ (k + 8) `&` _; have : W64.to_uint r1 %% 2 ^ 2 = 0.
+ rewrite -W64.to_uint_and_mod // /r1 -W64.andwA and_small //= W64.andw0 //.
by rewrite W64.to_uintD W64.shr_div_le //=; have := limb_range r1; smt().
qed.

(* ---- One block ------------------------------------------------------------------------------ *)
lemma add_correct n :
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_add :
    limbs_value h < 5 * two128 /\ 0 <= top <= 1
    /\ n = limbs_value h + (two_limbs low high + two128 * top) ==> limbs_value res = n].
proof.
proc; auto => |> &hr small ? ?; rewrite {1}/limbs_value /= add_three.
+ by rewrite uint_small 1:/#; smt(two_limbs_range).
by rewrite {2}/three_limbs uint_small 1:/#.
qed.

lemma multiply_add_correct l h x y :
  hoare[Scalar.mctiny_symmetric_scalar__multiply_add :
    arg = (l, h, x, y)
    ==> two_limbs res.`1 res.`2 = (two_limbs l h + W64.to_uint x * W64.to_uint y) %% two128].
proof. by proc; auto => |>; rewrite add_two_mod mulu_value. qed.

(* The products above 2^128 come back by 5/4, since the second limb of r is a multiple of 4. *)
lemma folded_product h0 h1 h2 r0 r1 r2 :
  r1 %% 4 = 0 => r2 = 5 * (r1 %/ 4) =>
  (h0 + two64 * h1 + two128 * h2) * (r0 + two64 * r1) %% prime1305
  = (r0 * h0 + r2 * h1 + two64 * (r1 * h0 + r0 * h1 + h2 * r2) + two128 * (h2 * r0)) %% prime1305.
proof.
move=> whole ->; have : r1 = 4 * (r1 %/ 4) by smt().
move: (r1 %/ 4) => q ->; rewrite eq_sym -(modzMDr (q * h1 + two64 * (h2 * q))).
by congr; congr; ring.
qed.

(* No sum in the product loses a carry. *)
lemma product_limbs (h0 h1 h2 r0 r1 r2 low m1 m2 t2 middle high : W64.t) :
  W64.to_uint h2 <= 6 => W64.to_uint r0 < two60 => W64.to_uint r1 < two60 =>
  W64.to_uint r1 %% 4 = 0 => W64.to_uint r2 = 5 * (W64.to_uint r1 %/ 4) =>
  two_limbs low m1 = (two_limbs (W64.mulu r0 h0).`2 (h2 * r2 + (W64.mulu r0 h0).`1)
                      + W64.to_uint r2 * W64.to_uint h1) %% two128 =>
  two_limbs m2 t2 = (two_limbs m1 (h2 * r0) + W64.to_uint r1 * W64.to_uint h0) %% two128 =>
  two_limbs middle high = (two_limbs m2 t2 + W64.to_uint r0 * W64.to_uint h1) %% two128 =>
  three_limbs low middle high %% prime1305 = three_limbs h0 h1 h2 * two_limbs r0 r1 %% prime1305
  /\ W64.to_uint high < 9 * two60.
proof.
move=> ? ? ? whole fifths.
rewrite /three_limbs /two_limbs (folded_product _ _ _ _ _ _ whole fifths).
have ? : W64.to_uint r2 <= 1441151880758558720 by smt().
have /= := product_bound r0 h0 two60 two64 _ _; 1,2: smt(limb_range).
have /= := product_bound r1 h0 two60 two64 _ _; 1,2: smt(limb_range).
have /= := product_bound r0 h1 two60 two64 _ _; 1,2: smt(limb_range).
have /= := product_bound r2 h1 1441151880758558720 two64 _ _; 1,2: smt(limb_range).
have /= := product_bound h2 r0 6 two60 _ _; 1,2: smt().
have /= := product_bound h2 r2 6 1441151880758558720 _ _ => //.
have := mulu_value r0 h0; rewrite /two_limbs W64.to_uintD !W64.to_uintM modzDml /=.
move: (W64.mulu r0 h0) => first_one; clear whole fifths.
move: (W64.to_uint r0 * W64.to_uint h0) (W64.to_uint r1 * W64.to_uint h0) => p00 p10.
move: (W64.to_uint r0 * W64.to_uint h1) (W64.to_uint r2 * W64.to_uint h1) => p01 p21.
move: (W64.to_uint h2 * W64.to_uint r0) (W64.to_uint h2 * W64.to_uint r2) => q0 q2 ? ? ? ? ? ? ?.
have ? := limb_range first_one.`1; have ? := limb_range first_one.`2.
have ? := limb_range m1; have ? := limb_range middle.
rewrite (pmod_small q0) 1:/# (pmod_small _ two64) 1:/# pmod_small 1:/# => first_sum.
rewrite pmod_small 1:/# => ->; rewrite pmod_small 1:/# => last_sum.
by split; [congr; congr|]; smt().
qed.

lemma multiply_correct x n :
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_multiply :
    limbs_value h = x /\ x < 7 * two128 /\ holds_r r n
    ==> limbs_value res < 5 * two128 /\ limbs_value res %% prime1305 = x * n %% prime1305].
proof.
proc; seq 11 : (three_limbs low middle high %% prime1305 = x * n %% prime1305
  /\ W64.to_uint high < 9 * two60).
+ ecall (multiply_add_correct middle high (BArray24.get64 r 0) (BArray24.get64 h 1)).
  ecall (multiply_add_correct middle high (BArray24.get64 r 1) (BArray24.get64 h 0)).
  ecall (multiply_add_correct low middle (BArray24.get64 r 2) (BArray24.get64 h 1)).
  auto => &hr [<- [small [? [? [whole [fifths ->]]]]]] /= s1 h1 s2 h2 s3 h3.
  by apply (product_limbs _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ whole fifths h1 h2 h3) => //;
    smt(two_limbs_range).
auto => &hr [<- small] /=; rewrite /limbs_value /LEA_64 /=.
have /= top := W64.to_uint_and_mod 2 high{hr} _ => //.
rewrite add_three 1:top 1:/# /three_limbs /two_limbs top W64.to_uintD W64.to_uintM.
rewrite W64.shr_div_le //= modzDmr; have ? := limb_range high{hr}.
rewrite (pmod_small _ two64) 1:/#; split; first smt(limb_range).
by rewrite -(modzMDr (W64.to_uint high{hr} %/ 4)); congr; congr; smt().
qed.

(* ---- The last, short block ------------------------------------------------------------------ *)
lemma marked_word mem a n :
  0 <= n < 8 =>
  W64.to_uint (W64.of_int (2 ^ (n * 8) - 1) `&` loadW64 mem a + W64.of_int (2 ^ (n * 8)))
  = number_at mem a n + 256 ^ n.
proof.
move=> hn; rewrite W64.andwC W64.and_mod 1:/# mulzC exprM /= load64_number number_at_mod 1:/#.
have /= := ler_weexpn2l 256 _ n 7 _; 1,2: smt().
by have := number_at_range mem a n _; [smt() | move=> *; rewrite uint_small /#].
qed.

lemma pad_correct a n :
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_pad :
    messages + at = W64.of_int a /\ len = W64.of_int n /\ is_buffer a 16 /\ 0 <= n < 16
    ==> two_limbs res.`1 res.`2 = number_at Glob.mem a n + 256 ^ n].
proof.
proc; auto => &hr /= [address [-> [[? /= ?] hn]]]; rewrite W64.WRingA.addrA address and7 1:/#.
rewrite (W64.shl_shlw 3) // W64.shlMP //=.
rewrite shifted_one 1:/# /LEA_64 /two_limbs /= !(uint_small a) 1:/# (uint_small (a + 8)) 1:/#.
rewrite !marked_word 1,2:/#.
have -> : (W64.of_int n `&` W64.of_int 8 = W64.zero) = (n < 8).
+ have -> : W64.of_int 8 = W64.one `<<<` 3 by rewrite W64.shlMP.
  rewrite W64.wordP /=.
  have : (W64.of_int n).[3] = (8 <= n) by rewrite W64.get_to_uint uint_small //= /#.
  smt(W64.nth_one).
case (n < 8) => ?; first by rewrite pmod_small 1:/#.
have : n = 8 + n %% 8 /\ 0 <= n %% 8 by smt().
move: (n %% 8) => j [-> hj].
by rewrite load64_number number_at_add 1,2:/# exprD_nneg 1,2:/# /=; ring.
qed.

(* ---- A message ------------------------------------------------------------------------------ *)
lemma scalar_cut n :
  hoare[Scalar.mctiny_symmetric_scalar__at_most :
    value = W64.of_int n /\ 0 <= n <= limit <= 10240 ==> res = W64.of_int n].
proof. by proc; auto => |> &hr ? ? ?; rewrite ult_small /#. qed.

op accumulates (h : BArray24.t) (n : int) (c : int -> int) (i : int) : bool =
  limbs_value h < 5 * two128 /\ limbs_value h %% prime1305 = horner n c i.

lemma accumulatesS h h' n c i :
  0 <= i => accumulates h n c i => limbs_value h' < 5 * two128 =>
  limbs_value h' %% prime1305 = (limbs_value h + c i) * n %% prime1305 =>
  accumulates h' n c (i + 1).
proof.
move=> hi [_ ih] small step; split => //.
by rewrite step hornerS // -ih -modzMml -modzDml modzMml.
qed.

lemma absorb_correct mem n m s l :
  is_buffer m 10208 => 0 <= s => 0 <= l => s + 16 * div_ceil l 16 <= 10208 =>
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_absorb :
    Glob.mem = mem /\ holds_r r n
    /\ (messages, start, len) = (W64.of_int m, W64.of_int s, W64.of_int l)
    ==> accumulates res n (block_at mem (m + s) l) (div_ceil l 16)].
proof.
move=> [? /= ?] hs hl; rewrite /div_ceil => room; proc.
pose c := block_at mem (m + s) l.
seq 8 : (Glob.mem = mem /\ holds_r r n /\ (messages, len) = (W64.of_int m, W64.of_int l)
  /\ next = W64.of_int (s + 16 * (l %/ 16) + 16) /\ accumulates h n c (l %/ 16)).
+ while (Glob.mem = mem /\ holds_r r n /\ (messages, end_0) = (W64.of_int m, W64.of_int (s + l))
    /\ exists i, 0 <= i <= l %/ 16 /\ next = W64.of_int (s + 16 * i + 16) /\ accumulates h n c i).
  + elim* => i; exlim h => h0; wp; call (multiply_correct (limbs_value h0 + c i) n).
    call (add_correct (limbs_value h0 + c i)); auto => &hr.
    move=> [<- [[-> [hr [[-> ->] [hi [-> ih]]]]]]] /=; rewrite ule_small 1,2:/# => more.
    have ? := block_at_range mem (m + s) l i _; first smt().
    have -> : two_limbs (loadW64 mem (W64.to_uint (W64.of_int (m + (s + 16 * i)))))
      (loadW64 mem (W64.to_uint (W64.of_int (m + (s + 16 * i + 8))))) + two128 = c i.
    + by rewrite /c /block_at lez_minl 1:/# /= number_at16 !uint_small /#.
    split => [/#|_ h1 ->]; split => [/#|_ h2 [? ?]]; rewrite hr /=; exists (i + 1).
    by rewrite (accumulatesS h0) //= /#.
  wp; call (scalar_cut (s + l)); auto => |> &hr _; rewrite /LEA_64 /=.
  split => [/#|_ _]; split.
  + by exists 0; rewrite /accumulates horner0 /limbs_value /three_limbs /two_limbs /= /#.
  move=> h next + i ? ? ->>; rewrite ule_small 1,2:/# => ?.
  by have -> : l %/ 16 = i by smt().
sp; have /= low_bits := and_small 4 l _ _; 1,2: smt().
if; last first.
+ auto => &hr [[len0 [-> [_ [_ [[_ ->] [_ ih]]]]]]]; rewrite low_bits eq_small 1,2:/# /= => ?.
  by rewrite (_ : (l + 15) %/ 16 = l %/ 16) 1:/#.
exlim h => h0; call (multiply_correct (limbs_value h0 + c (l %/ 16)) n).
call (add_correct (limbs_value h0 + c (l %/ 16))).
call (pad_correct (m + s + 16 * (l %/ 16)) (l %% 16)).
wp; call (scalar_cut (s + 16 * (l %/ 16) + 16));
  skip => &hr [<- [[len0 [-> [-> [hr [[-> ->] [-> ih]]]]]]]].
rewrite low_bits eq_small 1,2:/# /is_buffer /= => short; have [small _] := ih.
have count : (l + 15) %/ 16 = l %/ 16 + 1 by clear hr ih low_bits small; smt().
have whole : 0 <= l %/ 16 by rewrite divz_ge0.
have rest : 0 <= l %% 16 < 16 by rewrite modz_ge0 // ltz_pmod.
have inside : s + 16 * (l %/ 16) + 16 <= 10208 by move: room; rewrite /= count /#.
have : 0 <= c (l %/ 16) < 2 * two128 by apply block_at_range; rewrite mulzC lez_floor.
clear room low_bits; move=> block_range; split => [/#|_ ? ->] /=.
have -> : number_at mem (m + s + 16 * (l %/ 16)) (l %% 16) + 256 ^ (l %% 16) = c (l %/ 16).
+ by rewrite /c /block_at (_ : min 16 _ = l %% 16) 1:/#.
rewrite count; clear count short; move: (l %/ 16) (l %% 16) ih whole rest inside block_range.
move=> i k ih whole rest inside block_range; rewrite addzA /=.
split => [|_ block ->]; first by clear hr ih; smt().
split => [|_ h1 ->]; first by clear hr ih; smt().
split => [|_ h2 [? ?]]; first by rewrite hr; clear hr ih; smt().
exact (accumulatesS h0).
qed.

lemma finish_correct s n :
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_finish :
    two_limbs s_low s_high = s /\ limbs_value h < 5 * two128 /\ limbs_value h %% prime1305 = n
    ==> two_limbs res.`1 res.`2 = (n + s) %% two128].
proof.
proc; seq 6 : (#pre /\ three_limbs low high top = limbs_value h + 5).
+ auto => |> &hr *; rewrite add_three /=; first smt(two_limbs_range).
  by rewrite {2}/three_limbs /two_limbs.
auto => &hr /= [[<- [small <-]] raised].
rewrite add_two_mod -modzDml eq_sym -modzDml.
congr; congr; congr; rewrite W64.ultE /=.
have := two_limbs_range low{hr} high{hr}; have := limb_range (BArray24.get64 h{hr} 2).
have := two_limbs_range (BArray24.get64 h{hr} 0) (BArray24.get64 h{hr} 1).
move: small raised; rewrite /limbs_value /three_limbs /=.
case (W64.to_uint top{hr} < 4) => ? *; first by rewrite (pmod_small _ prime1305) /#.
by rewrite -(modzMDr (-1) _ prime1305) (pmod_small _ prime1305) /#.
qed.

op [smt_opaque] tag_number (mem : global_mem_t) (key message len : int) : int =
  horner (key_r mem key) (block_at mem message len) (div_ceil len 16) + number_at mem (key + 16) 16.

lemma tag_correct mem k m s l :
  is_buffer k 10240 => is_buffer m 10208 => 0 <= s => 0 <= l => s + 16 * div_ceil l 16 <= 10208 =>
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_tag :
    Glob.mem = mem /\ arg = (W64.of_int k, W64.of_int m, W64.of_int s, W64.of_int l)
    ==> two_limbs res.`1 res.`2 = tag_number mem (k + s) (m + s) l %% two128].
proof.
move=> [? /= ?] hm hs hl room; proc.
call (finish_correct (number_at mem (k + s + 16) 16)
  (horner (key_r mem (k + s)) (block_at mem (m + s) l) (div_ceil l 16))).
call (absorb_correct mem (key_r mem (k + s)) m s l hm hs hl room).
wp; call (clamp_correct (k + s)); call (scalar_cut s); auto => |>.
by rewrite number_at16 /is_buffer /= !uint_small /#.
qed.

(* ---- The lanes ------------------------------------------------------------------------------ *)
lemma stored_tag tags lane low high other n :
  0 <= lane < 8 => 0 <= other <= lane => two_limbs low high = n %% two128 =>
  BArray128.sub (BArray128.set64 (BArray128.set64 tags (lane * 2) low) (lane * 2 + 1) high)
    (16 * other) 16
  = if other = lane then W16u8.to_list (W128.of_int n) else BArray128.sub tags (16 * other) 16.
proof.
move=> hl ho value; case (other = lane) => [->|?]; last first.
+ by apply eq_in_mkseq => i hi /=; rewrite !BArray128.get8_set64dE /#.
have [<- <-] : W128.of_int n \bits64 0 = low /\ W128.of_int n \bits64 1 = high.
+ have := halves (W128.of_int n); rewrite W128.of_uintK /= -value !W64.to_uint_eq.
  by have := limb_range low; have := limb_range (W128.of_int n \bits64 0); smt().
move: (W128.of_int n) => w; have -> : W16u8.to_list w = mkseq (fun i => w \bits8 i) 16
  by rewrite mkseq_list.
apply eq_in_mkseq => i hi /=; rewrite !BArray128.get8_set64dE.
smt(W128_bits64_bits8).
qed.

lemma scalar_each_correct mem k m count step n :
  poly1305_requires k m count step n =>
  hoare[Scalar.mctiny_symmetric_scalar__poly1305_each :
    Glob.mem = mem /\ (keys, messages, lanes, stride, len)
      = (W64.of_int k, W64.of_int m, W64.of_int count, W64.of_int step, W64.of_int n)
    ==> poly1305_ensures mem k m count step n res].
proof.
move=> [hk [hm [? [? [? [? ?]]]]]]; proc.
while (#pre /\ exists i, 0 <= i <= count /\ lane = W64.of_int i
  /\ poly1305_ensures mem k m i step n tags); last first.
+ auto => |> &hr; split; first by exists 0 => /#.
  by move=> lane tags + i ? ? ->>; rewrite ult_small /#.
elim* => i; have [|hi] : !(0 <= i < count) \/ 0 <= i < count by smt().
+ by move=> ?; exfalso; smt(ult_small).
conseq (: _ ==> lane = W64.of_int (i + 1) /\ poly1305_ensures mem k m (i + 1) step n tags);
  first by move=> |> *; exists (i + 1) => /#.
have ? := lane_start count step i hi _; first smt().
have ? : 32 + 16 * div_ceil n 16 <= step by smt().
have tagged := tag_correct mem k m (i * step) n hk hm _ _ _; 1..3: smt().
wp; call tagged; clear tagged; auto => |> &hr _ _ ih _ [low high] /= value.
move=> other ho; rewrite !uint_small 1,2:/# (stored_tag _ _ _ _ _ _ _ _ value) 1,2:/#.
case (other = i) => [->|?]; first by rewrite poly1305_at.
by apply ih; clear value ih hk hm; smt().
qed.

lemma absorb_ends : islossless Scalar.mctiny_symmetric_scalar__poly1305_absorb.
proof.
proc; seq 7 : (W64.to_uint end_0 <= 10208) 1%r 1%r 0%r _ => //.
+ by inline *; auto => |> &hr; rewrite W64.ultE /= /#.
+ seq 1 : true 1%r 1%r 0%r _ => //; last by islossless.
  while (W64.to_uint end_0 <= 10208) (W64.to_uint end_0 + 1 - W64.to_uint next) => [?|];
    last by auto; smt(W64.uleE).
  wp; conseq (: _ ==> true); last by islossless.
  by move=> |> &hr ?; rewrite W64.uleE => ?; rewrite W64.to_uintD_small /= /#.
by hoare; inline *; auto => |> &hr; rewrite W64.ultE /= /#.
qed.
hint exact lossless : absorb_ends.

lemma scalar_each_ends : islossless Scalar.mctiny_symmetric_scalar__poly1305_each.
proof.
islossless.
while true (W64.to_uint lanes - W64.to_uint lane) => [?|]; last by auto; smt(W64.ultE).
wp; conseq (: _ ==> true); last by islossless.
move=> |> &hr; rewrite W64.ultE => ?.
by rewrite W64.to_uintD_small /=; have := limb_range lanes{hr}; smt().
qed.

lemma scalar_poly1305_each mem old k m count step n :
  poly1305_requires k m count step n =>
  phoare[Scalar.mctiny_symmetric_scalar__poly1305_each :
    Glob.mem = mem
    /\ arg = (old, W64.of_int k, W64.of_int m, W64.of_int count, W64.of_int step, W64.of_int n)
    ==> Glob.mem = mem /\ poly1305_ensures mem k m count step n res] = 1%r.
proof. by move=> h; conseq scalar_each_ends (scalar_each_correct mem k m count step n h) => |>. qed.

lemma scalar_poly1305_lanes mem old k m count step n :
  poly1305_requires k m count step n =>
  phoare[Scalar.mctiny_symmetric_scalar__poly1305_lanes :
    Glob.mem = mem
    /\ arg = (old, W64.of_int k, W64.of_int m, W64.of_int count, W64.of_int step, W64.of_int n)
    ==> Glob.mem = mem /\ poly1305_ensures mem k m count step n res] = 1%r.
proof. by move=> h; proc; call (scalar_poly1305_each mem old k m count step n h); auto. qed.

(* The AVX2 build has the same code. *)
lemma avx2_poly1305_each mem old k m count step n :
  poly1305_requires k m count step n =>
  phoare[Avx2.mctiny_symmetric_avx2__poly1305_each :
    Glob.mem = mem
    /\ arg = (old, W64.of_int k, W64.of_int m, W64.of_int count, W64.of_int step, W64.of_int n)
    ==> Glob.mem = mem /\ poly1305_ensures mem k m count step n res] = 1%r.
proof.
have same : equiv[Avx2.mctiny_symmetric_avx2__poly1305_each
  ~ Scalar.mctiny_symmetric_scalar__poly1305_each : ={arg, Glob.mem} ==> ={res, Glob.mem}] by sim.
by move=> h; conseq same (scalar_poly1305_each mem old k m count step n h) => /#.
qed.

(* The spec's Poly1305 in closed form over the integers, and the contract of `poly1305_lanes`. *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops SymmetricStatements SymmetricBasics.
import IntOrder.

(* ---- The contract --------------------------------------------------------------------------- *)

(* Keys and messages each lie in a buffer, and a lane has room for a key and then its text. *)
op poly1305_requires (keys messages lanes stride len : int) : bool =
  is_buffer keys 10240 /\ is_buffer messages 10208 /\ 0 <= lanes <= 8
  /\ 0 <= len /\ 32 + len <= stride <= 10240 /\ stride %% 64 = 0 /\ lanes * stride <= 10240.

(* Nothing is said of the tags of lanes that are not in use. *)
op poly1305_ensures (mem : global_mem_t) (keys messages lanes stride len : int)
    (tags : BArray128.t) : bool =
  forall lane, 0 <= lane < lanes =>
  BArray128.sub tags (16 * lane) 16
  = poly1305 (bytes_at mem (keys + lane * stride) 32) (bytes_at mem (messages + lane * stride) len).

lemma lane_start lanes stride lane :
  0 <= lane < lanes => 0 <= stride =>
  0 <= lane * stride /\ lane * stride + stride <= lanes * stride.
proof. by move=> hl hs; have := ler_wpmul2r stride hs (lane + 1) lanes; smt(mulr_ge0). qed.

(* ---- The closed form ------------------------------------------------------------------------ *)
(* 2^130 - 5 *)
abbrev prime1305 = 1361129467683753853853498429727072845819.

(* The little-endian integer in the n bytes at an address. *)
op [opaque smt_opaque] number_at (mem : global_mem_t) (address n : int) : int =
  for_range 0 n 0 (fun i x => x + 256 ^ i * W8.to_uint mem.[address + i]).

(* The clamped first half of the key at an address. *)
op key_r (mem : global_mem_t) (key : int) : int =
  W64.to_uint (loadW64 mem key `&` W64.of_int 1152921487695413247)
  + 18446744073709551616 * W64.to_uint (loadW64 mem (key + 8) `&` W64.of_int 1152921487695413244).

(* Block i of the `len` bytes at an address, followed by a byte of 1. *)
op block_at (mem : global_mem_t) (message len i : int) : int =
  let n = min 16 (len - 16 * i) in number_at mem (message + 16 * i) n + 256 ^ n.

(* Horner's rule on the first n coefficients, modulo the prime. *)
op [opaque smt_opaque] horner (r : int) (c : int -> int) (n : int) : int =
  for_range 0 n 0 (fun i h => (h + c i) * r %% prime1305).

lemma horner0 r c : horner r c 0 = 0.
proof. by rewrite /horner for_range_empty. qed.

lemma hornerS r c n : 0 <= n => horner r c (n + 1) = (horner r c n + c n) * r %% prime1305.
proof. by move=> hn; rewrite /horner for_range_last. qed.

lemma horner_range r c n : 0 <= horner r c n < prime1305.
proof. by rewrite /horner; apply (for_range_keeps (fun h => 0 <= h < prime1305)) => //= /#. qed.

(* ---- Numbers in memory ---------------------------------------------------------------------- *)
lemma number_at0 mem a : number_at mem a 0 = 0.
proof. by rewrite /number_at for_range_empty. qed.

lemma number_atS mem a n :
  0 <= n => number_at mem a (n + 1) = number_at mem a n + 256 ^ n * W8.to_uint mem.[a + n].
proof. by move=> hn; rewrite /number_at for_range_last. qed.

lemma number_at_range mem a n : 0 <= n => 0 <= number_at mem a n < 256 ^ n.
proof.
elim: n => [|n hn ih]; first by rewrite number_at0.
rewrite number_atS // exprS //; have /= := W8.to_uint_cmp mem.[a + n].
move: (256 ^ n) (W8.to_uint _) ih => p b ih hb.
by have := ler_wpmul2l p _ b 255; smt(mulr_ge0).
qed.

lemma number_at_add mem a m n :
  0 <= m => 0 <= n =>
  number_at mem a (m + n) = number_at mem a m + 256 ^ m * number_at mem (a + m) n.
proof.
move=> hm; elim: n => [|n hn ih]; first by rewrite number_at0.
by rewrite addzA !number_atS 1:/# // ih exprD_nneg // addzA; ring.
qed.

lemma number_at_mod mem a m n : 0 <= m <= n => number_at mem a n %% 256 ^ m = number_at mem a m.
proof.
move=> h; rewrite (_ : n = m + (n - m)) 1:/# number_at_add 1,2:/# mulzC modzMDr.
by apply pmod_small; apply number_at_range => /#.
qed.

lemma load64_number mem a : W64.to_uint (loadW64 mem a) = number_at mem a 8.
proof.
suff: forall n, 0 <= n => n <= 8 => W64.to_uint (loadW64 mem a) %% 256 ^ n = number_at mem a n.
+ by move=> <- //=; have /= := W64.to_uint_cmp (loadW64 mem a); smt().
elim => [|n hn ih h8]; first by rewrite number_at0.
rewrite number_atS // -ih 1:/#; have := loadW64_bits8 mem a n _; first smt().
rewrite /loadW8 => <-; rewrite W8u8.bits8_div // W8.of_uintK exprM /= exprS //.
have := expr_gt0 n 256 _ => //; move: (256 ^ n) (W64.to_uint _) => p x hp.
by rewrite (modzE x) (modzE x) (modzE (x %/ p)) (mulzC 256) divz_mul 1:/#; ring.
qed.

lemma number_at16 mem a :
  number_at mem a 16
  = W64.to_uint (loadW64 mem a) + 18446744073709551616 * W64.to_uint (loadW64 mem (a + 8)).
proof. by rewrite !load64_number (number_at_add mem a 8 8). qed.

lemma size_bytes_at mem a n : 0 <= n => size (bytes_at mem a n) = n.
proof. by move=> hn; rewrite size_mkseq /#. qed.

lemma subrange_bytes_at mem a n i j :
  0 <= i <= j => j <= n => subrange (bytes_at mem a n) i j = bytes_at mem (a + i) (j - i).
proof.
move=> hi hj; rewrite subrangeE // 1:size_bytes_at 1,2:/#.
by apply eq_in_mkseq => k hk /=; rewrite nth_mkseq /#.
qed.

(* ---- The spec's functions ------------------------------------------------------------------- *)
abbrev two128 = 340282366920938463463374607431768211456.

op wide_value (a : Wide) : int = two128 * W8.to_uint a.`Wide_high + W128.to_uint a.`Wide_low.

lemma add_value a b :
  wide_value a + wide_value b < 256 * two128 => wide_value (add a b) = wide_value a + wide_value b.
proof.
case: a b => [ah al] [bh bl].
rewrite /wide_value /add /= W128.ultE W128.to_uintD !W8.to_uintD W8.of_uintK /b2i /=.
have /= := W128.to_uint_cmp al; have /= := W128.to_uint_cmp bl.
have /= := W8.to_uint_cmp ah; have /= := W8.to_uint_cmp bh.
move: (W8.to_uint ah) (W8.to_uint bh) (W128.to_uint al) (W128.to_uint bl) => a b x y ? ? ? ?.
case (x + y < two128) => ?; first by rewrite (pmod_small (x + y)) /#.
by rewrite (_ : (x + y) %% two128 = x + y - two128) /#.
qed.

lemma wide_value_ge0 a : 0 <= wide_value a.
proof. smt(W8.to_uint_cmp W128.to_uint_cmp). qed.

lemma add_mod_value a b :
  wide_value a < prime1305 => wide_value b < prime1305 =>
  wide_value (add_mod a b) = (wide_value a + wide_value b) %% prime1305.
proof.
move=> ha hb; rewrite /add_mod; beta zeta; have hs := add_value a b _; first smt().
have := add_value (add a b) {| Wide_high = W8.zero; Wide_low = W128.of_int 5 |}.
have -> : wide_value {| Wide_high = W8.zero; Wide_low = W128.of_int 5 |} = 5 by rewrite /wide_value.
move: (add (add a b) _) => raised /(_ _); first smt().
rewrite hs {1}/wide_value; have /= ? := W128.to_uint_cmp raised.`Wide_low.
have ? := wide_value_ge0 a; have ? := wide_value_ge0 b.
case (W8.of_int 4 \ule raised.`Wide_high) => [^ /W8.to_uintB hd|]; rewrite W8.uleE /=.
+ move=> ? ?; rewrite -(modzMDr (-1) _ prime1305) pmod_small 1:/#.
  by rewrite {1}/wide_value /= hd /=; clear hd hs ha hb; smt().
by move=> ? ?; rewrite hs pmod_small //; clear hs; smt().
qed.

lemma bit_of (r : W128.t) k :
  0 <= k => ((r `>>>` k) `&` W128.one = W128.one) = (W128.to_uint r %/ 2 ^ k %% 2 = 1).
proof.
move=> hk; have /= h := W128.to_uint_and_mod 1 (r `>>>` k) _ => //.
by rewrite W128.to_uint_eq h W128.to_uint_shr.
qed.

lemma multiply_mod_value a r :
  wide_value a < prime1305 =>
  wide_value (poly1305_multiply_mod a r) = wide_value a * W128.to_uint r %% prime1305.
proof.
move=> ha; rewrite /poly1305_multiply_mod; beta zeta.
have -> : W128.to_uint r = W128.to_uint r %/ 2 ^ (128 - 128) by trivial.
apply (for_range_inv (fun i w =>
  wide_value w = wide_value a * (W128.to_uint r %/ 2 ^ (128 - i)) %% prime1305)) => //.
+ by have /= ? := W128.to_uint_cmp r; rewrite /= pdiv_small // /wide_value /ZERO.
move=> i w hi; beta; rewrite bit_of 1:/# (_ : 128 - (i + 1) = 127 - i) 1:/#.
rewrite (_ : 128 - i = 127 - i + 1) 1:/# exprSr 1:/# divz_mul 1:expr_ge0 //.
move: (_ %/ 2 ^ (127 - i)) => x ih; have twice := add_mod_value w w _ _; 1,2: smt().
have -> : wide_value a * x
  = wide_value a * (x %/ 2) + wide_value a * (x %/ 2) + wide_value a * (x %% 2).
+ by rewrite {1}(divz_eq x 2); ring.
move: twice; rewrite ih modzDm => twice; case (x %% 2 = 1) => [->|?].
+ by rewrite add_mod_value // twice 1:ltz_pmod // modzDml.
by rewrite twice (_ : x %% 2 = 0) 1:/#.
qed.

lemma power_bound n : 0 <= n < 16 => 0 < 256 ^ n /\ 256 * 256 ^ n <= two128.
proof.
move=> hn; rewrite expr_gt0 // -exprS 1:/#.
by have /= := ler_weexpn2l 256 _ (n + 1) 16; smt().
qed.

lemma integer_value mem a n :
  0 <= n <= 16 => W128.to_uint (integer (bytes_at mem a n)) = number_at mem a n.
proof.
move=> hn; rewrite /integer /= size_bytes_at 1:/#.
apply (for_range_inv (fun i w => W128.to_uint w = number_at mem a i)) => /=; first smt().
+ by rewrite number_at0.
move=> i w hi ih; rewrite nth_mkseq //= number_atS 1:/# -ih.
have := number_at_range mem a i _; [smt() | rewrite -ih => small].
have bits : 2 ^ (8 * i) = 256 ^ i by rewrite exprM.
rewrite W128.to_uint_orw_disjoint.
+ rewrite -(W128.to_uintK w) -(pmod_small _ _ small) -bits -W128.and_mod 1:/#.
  by apply W128.wordP => k hk; rewrite !W128.andwE W128.of_int_powm1 /=; smt(W128.get_out).
have /= hb := W8.to_uint_cmp mem.[a + i]; have ? := power_bound i _; first smt().
rewrite W128.shlMP 1:/# bits mulzC W128.to_uint_small //=.
by have := ler_wpmul2l (256 ^ i) _ (W8.to_uint mem.[a + i]) 255; smt(mulr_ge0).
qed.

lemma coefficient_value mem a n :
  0 <= n <= 16 =>
  wide_value (poly1305_coefficient (bytes_at mem a n)) = number_at mem a n + 256 ^ n.
proof.
move=> hn; rewrite /poly1305_coefficient size_bytes_at 1:/#.
case (n = 16) => [->|?]; first by rewrite /wide_value /= integer_value //#.
have ? := power_bound n _; first smt().
have ? := number_at_range mem a n _; first smt().
rewrite /wide_value /= W128.shlMP 1:/# exprM /= W128.to_uintD integer_value //.
by rewrite W128.of_uintK modzDmr pmod_small /#.
qed.

lemma block_at_range mem message len i :
  16 * i <= len => 0 <= block_at mem message len i < 2 * two128.
proof.
move=> hi; rewrite /block_at /=;
  have := number_at_range mem (message + 16 * i) (min 16 (len - 16 * i)).
by have /= := ler_weexpn2l 256 _ (min 16 (len - 16 * i)) 16; smt().
qed.

lemma halves (w : W128.t) :
  W128.to_uint w = W64.to_uint (w \bits64 0) + 18446744073709551616 * W64.to_uint (w \bits64 1).
proof.
by rewrite !W2u64.bits64_div // !W64.of_uintK /=; have /= := W128.to_uint_cmp w; smt().
qed.

lemma clamp_value mem key : W128.to_uint (integer (bytes_at mem key 16) `&` CLAMP) = key_r mem key.
proof.
have := integer_value mem key 16 _ => //; move: (integer _) => w; rewrite number_at16 halves => h.
rewrite halves !W2u64.andb64E /key_r.
have [-> ->] : w \bits64 0 = loadW64 mem key /\ w \bits64 1 = loadW64 mem (key + 8).
+ rewrite !W64.to_uint_eq; have /= := W64.to_uint_cmp (w \bits64 0).
  by have /= := W64.to_uint_cmp (loadW64 mem key); smt().
by rewrite /CLAMP !W2u64.bits64_div.
qed.

lemma poly1305_at mem key message len :
  0 <= len =>
  poly1305 (bytes_at mem key 32) (bytes_at mem message len)
  = W16u8.to_list (W128.of_int
      (horner (key_r mem key) (block_at mem message len) (div_ceil len 16)
       + number_at mem (key + 16) 16)).
proof.
move=> hlen; rewrite /poly1305; beta zeta; apply (congr1 W16u8.to_list).
rewrite size_bytes_at // !(subrange_bytes_at mem key) //=; pose h := for_range _ _ _ _.
suff <- : wide_value h = horner (key_r mem key) (block_at mem message len) (div_ceil len 16).
+ by rewrite W128.to_uint_eq W128.to_uintD integer_value // W128.of_uintK /wide_value /= /#.
apply (for_range_inv (fun i h =>
  wide_value h = horner (key_r mem key) (block_at mem message len) i)) => /=; first smt().
+ by rewrite horner0 /wide_value /ZERO.
move=> i w hi ih; rewrite subrange_bytes_at 1,2:/# hornerS 1:/# -ih.
have -> : (if 16 * i + 16 < len then 16 * i + 16 else len) - 16 * i
  = min 16 (len - 16 * i) by smt().
pose c := poly1305_coefficient _.
have hc : wide_value c = block_at mem message len i by rewrite coefficient_value 1:/#.
have sum := add_mod_value w c _ _; 1,2: smt(horner_range block_at_range).
by rewrite multiply_mod_value sum 1:ltz_pmod // clamp_value modzMml hc.
qed.

(* Facts about small counters, short lists and memory that all the symmetric proofs use. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Loops.

(* ---- A register that holds a small number behaves as that number. --------------------------- *)
abbrev fits (n : int) = 0 <= n < 18446744073709551616.

lemma uint_small n : fits n => W64.to_uint (W64.of_int n) = n.
proof. by move=> h; rewrite W64.to_uint_small. qed.

lemma ult_small a b : fits a => fits b => (W64.of_int a \ult W64.of_int b) = (a < b).
proof. by move=> ha hb; rewrite W64.ultE !uint_small. qed.

lemma ule_small a b : fits a => fits b => (W64.of_int a \ule W64.of_int b) = (a <= b).
proof. by move=> ha hb; rewrite W64.uleE !uint_small. qed.

lemma eq_small a b : fits a => fits b => (W64.of_int a = W64.of_int b) = (a = b).
proof. by move=> ha hb; rewrite W64.to_uint_eq !uint_small. qed.

lemma shr3 n : fits n => W64.of_int n `>>` W8.of_int 3 = W64.of_int (n %/ 8).
proof. by move=> h; rewrite W64.shr_shrw // W64.shrDP //= (modz_small n) /#. qed.

lemma and7 n : fits n => W64.of_int n `&` W64.of_int 7 = W64.of_int (n %% 8).
proof. by move=> h; have /= -> := W64.and_mod 3 (W64.of_int n) _; rewrite ?uint_small. qed.

lemma and_small k n :
  0 <= k => fits n => W64.of_int n `&` W64.of_int (2 ^ k - 1) = W64.of_int (n %% 2 ^ k).
proof. by move=> hk hn; rewrite W64.and_mod // uint_small. qed.

lemma shifted_one n :
  0 <= n < 64 => W64.one `<<` truncateu8 (W64.of_int n `&` W64.of_int 63) = W64.of_int (2 ^ n).
proof.
move=> hn; have /= -> := and_small 6 n _ _; 1,2: smt().
by rewrite pmod_small // /truncateu8 uint_small 1:/# W64.shl_shlw // W64.shlMP /#.
qed.

(* ---- Lists and ranges of known length, in forms that `simplify` evaluates. ------------------ *)
lemma put_head (x : 'a) s i v : i = 0 => put (x :: s) i v = v :: s.
proof. by move=> ->; rewrite /put /=; smt(size_ge0 drop0). qed.

lemma put_tail (x : 'a) s i v : i <> 0 => put (x :: s) i v = x :: put s (i - 1) v.
proof. by move=> h; rewrite /put /=; smt(size_ge0). qed.

hint simplify put_head, put_tail.

lemma mkseq_list (f : int -> 'a) n : mkseq f n = map f (iotared 0 n).
proof. by rewrite iotaredE. qed.

lemma for_range_list a b (s : 'a) body :
  for_range a b s body = foldl (fun s i => body i s) s (iotared a (b - a)).
proof. by rewrite iotaredE. qed.

lemma all_range (p : int -> bool) n : all p (iotared 0 n) => forall i, 0 <= i < n => p i.
proof. by rewrite iotaredE => /List.allP h i hi; apply h; rewrite mem_iota /#. qed.

lemma range_all (p : int -> bool) n : (forall i, 0 <= i < n => p i) => all p (iotared 0 n).
proof. by move=> h; rewrite iotaredE; apply/List.allP => i /mem_iota /#. qed.

lemma eq_mkseqP (f g : int -> 'a) n :
  mkseq f n = mkseq g n <=> forall i, 0 <= i < n => f i = g i.
proof.
split => [h i hi|]; last exact eq_in_mkseq.
by rewrite -(nth_mkseq witness f n) // h nth_mkseq.
qed.

(* ---- Memory, byte by byte. ------------------------------------------------------------------ *)
lemma get_store64 mem p w a :
  (storeW64 mem p w).[a] = if p <= a < p + 8 then w \bits8 (a - p) else mem.[a].
proof. by rewrite storeW64E get_storesE W8u8.size_to_list W8u8.nth_to_list. qed.

lemma get_store256 mem p w a :
  (storeW256 mem p w).[a] = if p <= a < p + 32 then w \bits8 (a - p) else mem.[a].
proof. by rewrite storeW256E get_storesE W32u8.size_to_list W32u8.nth_to_list. qed.

lemma byte_load256 mem p i : 0 <= i < 32 => loadW256 mem p \bits8 i = mem.[p + i].
proof. by move=> hi; rewrite /loadW256 W32u8.pack32bE // W32u8.Pack.initiE. qed.

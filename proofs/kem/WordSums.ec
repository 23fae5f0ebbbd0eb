(* Sums of 16-bit words over F2, and the maps that respect them. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import FieldStatements.

lemma xor_self (a : W16.t) : a +^ a = W16.zero.
proof. exact W16.xorwK. qed.

lemma xor_eq0 (a b : W16.t) : a +^ b = W16.zero <=> a = b.
proof.
split => [h|->]; last exact xor_self.
by rewrite -(W16.xorw0 a) -(xor_self b) W16.xorwA h.
qed.

lemma xor_middle (a b c d : W16.t) : (a +^ b) +^ (c +^ d) = (a +^ c) +^ (b +^ d).
proof. by rewrite !W16.xorwA -(W16.xorwA a b) (W16.xorwC b) W16.xorwA. qed.

lemma one_neq0 : W16.one <> W16.zero.
proof. by rewrite W16.to_uint_eq. qed.

(* How the spec reads a bit. *)
lemma tested_bit (a : W16.t) k : ((a `>>>` k) `&` W16.one = W16.one) = a.[k].
proof.
rewrite eq_iff W16.wordP; split => [/(_ 0 _) //|h i hi] /=; rewrite W16.nth_one /#.
qed.

(* -------------------------------------------------------------------- *)
op additive (h : W16.t -> W16.t) : bool = forall a b, h (a +^ b) = h a +^ h b.

lemma additive0 h : additive h => h W16.zero = W16.zero.
proof. by move=> /(_ W16.zero W16.zero); rewrite !xor_self. qed.

lemma additive_iter h n : additive h => additive (iter n h).
proof.
move=> adds a b; elim/natind: n => [n hn|n hn ih]; first by rewrite !iter0.
by rewrite !iterS // ih adds.
qed.

(* -------------------------------------------------------------------- *)
lemma over_nil (term : 'a -> W16.t) : sum_over term [] = W16.zero.
proof. by rewrite /sum_over. qed.

lemma over_cons (term : 'a -> W16.t) x s : sum_over term (x :: s) = term x +^ sum_over term s.
proof. by rewrite /sum_over. qed.

lemma over_cat (term : 'a -> W16.t) s1 s2 :
  sum_over term (s1 ++ s2) = sum_over term s1 +^ sum_over term s2.
proof. by elim: s1 => [|x s ih] /=; rewrite ?over_nil // !over_cons ih W16.xorwA. qed.

lemma over_map (term : 'b -> W16.t) (h : 'a -> 'b) s :
  sum_over term (map h s) = sum_over (fun x => term (h x)) s.
proof. by elim: s => [|x s ih] /=; rewrite ?over_nil // !over_cons ih. qed.

lemma over_filter (term : 'a -> W16.t) p s :
  sum_over term (filter p s) = sum_over (fun x => if p x then term x else W16.zero) s.
proof.
elim: s => [|x s ih] /=; rewrite ?over_nil // over_cons /= -ih.
by case (p x); rewrite ?over_cons.
qed.

lemma eq_over (a b : 'a -> W16.t) s :
  (forall x, x \in s => a x = b x) => sum_over a s = sum_over b s.
proof. by elim: s => [|x s ih] h; rewrite ?over_nil // !over_cons ih /#. qed.

lemma over_keeps (p : W16.t -> bool) (term : 'a -> W16.t) s :
  p W16.zero => (forall a b, p a => p b => p (a +^ b)) => (forall x, x \in s => p (term x)) =>
  p (sum_over term s).
proof.
move=> h0 adds; elim: s => [|x s ih] h; rewrite ?over_nil // over_cons.
by apply adds; [apply h | apply ih => y hy; apply h; right].
qed.

lemma over_zero (term : 'a -> W16.t) s :
  (forall x, x \in s => term x = W16.zero) => sum_over term s = W16.zero.
proof. by apply (over_keeps (fun a => a = W16.zero)) => // a b /= -> ->. qed.

lemma over_xor (a b : 'a -> W16.t) s :
  sum_over a s +^ sum_over b s = sum_over (fun x => a x +^ b x) s.
proof. by elim: s => [|x s ih]; rewrite ?over_nil // !over_cons xor_middle ih. qed.

lemma over_additive h (term : 'a -> W16.t) s :
  additive h => h (sum_over term s) = sum_over (fun x => h (term x)) s.
proof.
move=> adds; elim: s => [|x s ih]; first by rewrite !over_nil additive0.
by rewrite !over_cons adds ih.
qed.

lemma over_exchange (term : 'a -> 'b -> W16.t) s1 s2 :
  sum_over (fun x => sum_over (term x) s2) s1
  = sum_over (fun y => sum_over (fun x => term x y) s1) s2.
proof.
elim: s1 => [|x s ih]; first by rewrite over_nil over_zero // => y _; apply over_nil.
by rewrite over_cons ih /= over_xor; apply eq_over => y _ /=; rewrite over_cons.
qed.

lemma bit_over (term : 'a -> W16.t) s k :
  (sum_over term s).[k] = odd (count (fun x => (term x).[k]) s).
proof.
elim: s => [|x s ih]; first by rewrite over_nil /= odd0.
by rewrite over_cons /= ih; case (term x).[k] => _; rewrite /b2i /(^^) /= 1?addzC ?oddS /#.
qed.

(* -------------------------------------------------------------------- *)
lemma below0 term n : n <= 0 => sum_below term n = W16.zero.
proof. by move=> hn; rewrite /sum_below range_geq // over_nil. qed.

lemma belowS term n : 0 <= n => sum_below term (n + 1) = sum_below term n +^ term n.
proof. by move=> hn; rewrite /sum_below rangeSr // -cats1 over_cat over_cons over_nil. qed.

lemma below1 term : sum_below term 1 = term 0.
proof. by rewrite (belowS _ 0) // below0. qed.

lemma eq_below a b n : (forall i, 0 <= i < n => a i = b i) => sum_below a n = sum_below b n.
proof. by move=> h; apply eq_over => i /mem_range /h. qed.

lemma below_zero term n :
  (forall i, 0 <= i < n => term i = W16.zero) => sum_below term n = W16.zero.
proof. by move=> h; apply over_zero => i /mem_range /h. qed.

lemma below_xor a b n : sum_below a n +^ sum_below b n = sum_below (fun i => a i +^ b i) n.
proof. exact over_xor. qed.

lemma below_additive h term n :
  additive h => h (sum_below term n) = sum_below (fun i => h (term i)) n.
proof. exact over_additive. qed.

lemma below_add term m n :
  0 <= m => 0 <= n =>
  sum_below term (m + n) = sum_below term m +^ sum_below (fun i => term (m + i)) n.
proof.
move=> hm; elim: n => [|n hn ih]; first by rewrite (below0 _ 0).
by rewrite addzA !belowS 1:/# // ih W16.xorwA.
qed.

lemma below_first term n :
  0 <= n => sum_below term (n + 1) = term 0 +^ sum_below (fun i => term (i + 1)) n.
proof. by move=> hn; rewrite addzC below_add // below1; congr; apply eq_below => /#. qed.

lemma below_reversed term n : sum_below (fun i => term (n - 1 - i)) n = sum_below term n.
proof.
elim/natind: n => [n hn|n hn ih]; first by rewrite !below0.
by rewrite below_first // belowS // -ih W16.xorwC /=; congr; apply eq_below => /#.
qed.

lemma below_trim term m n :
  0 <= m <= n => (forall i, m <= i < n => term i = W16.zero) => sum_below term n = sum_below term m.
proof.
move=> hm h; have -> : n = m + (n - m) by ring.
by rewrite below_add 1,2:/# (below_zero _ (n - m)) 1:/#.
qed.

(* Pairs of numbers that differ in one bit. *)
require import AllCore IntDiv StdOrder.
import IntOrder.

(* p has bit b, and p with that bit flipped. *)
op [opaque smt_opaque] upper (b p : int) : bool = p %/ 2 ^ b %% 2 = 1.
op partner (b p : int) : int = if upper b p then p - 2 ^ b else p + 2 ^ b.

(* The number of the pair that has p, and the lower member of pair i. *)
op [opaque smt_opaque] pair_of (b p : int) : int = p %/ 2 ^ b %/ 2 * 2 ^ b + p %% 2 ^ b.
op [opaque smt_opaque] lower_of (b i : int) : int = i %/ 2 ^ b * 2 ^ b + i.

lemma stride_gt0 b : 0 < 2 ^ b.
proof. exact expr_gt0. qed.

lemma stride_split b c : 0 <= b < c => 2 ^ c = 2 * 2 ^ (c - b - 1) * 2 ^ b.
proof. by move=> h; rewrite -exprS 1:/# -exprD_nneg /#. qed.

lemma upperE b p : upper b p = (p %/ 2 ^ b %% 2 = 1).
proof. by rewrite /upper. qed.

lemma by_strides b (q r : int) : (q * 2 ^ b + r) %/ 2 ^ b = q + r %/ 2 ^ b.
proof. by rewrite divzMDl //; have /# := stride_gt0 b. qed.

lemma upper_add b p : upper b (p + 2 ^ b) = !upper b p.
proof. by have /= := by_strides b 1 p; rewrite !upperE addzC => ->; move: (p %/ _) => /#. qed.

lemma upper_sub b p : upper b (p - 2 ^ b) = !upper b p.
proof. by have := upper_add b (p - 2 ^ b); rewrite -addzA /= => ->. qed.

lemma upper_partner b p : upper b (partner b p) = !upper b p.
proof. by rewrite /partner; case (upper b p) => h; rewrite ?upper_add ?upper_sub h. qed.

lemma partnerK b p : partner b (partner b p) = p.
proof. by rewrite {1}/partner upper_partner /partner; case (upper b p) => _ /=; ring. qed.

(* Higher bits do not matter, and nor do lower ones. *)
lemma upper_block b c q p : 0 <= b < c => upper b (q * 2 ^ c + p) = upper b p.
proof.
move=> h; rewrite !upperE (stride_split b c h) -mulzA by_strides (mulzC 2) -mulzA.
by rewrite modzMDl.
qed.

lemma partner_block b c q p : 0 <= b < c => partner b (q * 2 ^ c + p) = q * 2 ^ c + partner b p.
proof. by move=> h; rewrite /partner upper_block //; case (upper b p) => _; ring. qed.

lemma upper_scaled b c q p :
  0 <= b => 0 <= c => 0 <= p < 2 ^ c => upper (c + b) (q * 2 ^ c + p) = upper b q.
proof.
move=> hb hc hp; rewrite !upperE exprD_nneg // divz_mulp ?stride_gt0.
by rewrite by_strides (pdiv_small p).
qed.

lemma partner_scaled b c q p :
  0 <= b => 0 <= c => 0 <= p < 2 ^ c => partner (c + b) (q * 2 ^ c + p) = partner b q * 2 ^ c + p.
proof.
by move=> hb hc hp; rewrite /partner upper_scaled // exprD_nneg //; case (upper b q) => _; ring.
qed.

lemma in_strides b n p : (0 <= p < n * 2 ^ b) = (0 <= p %/ 2 ^ b < n).
proof. by rewrite divz_ge0 ?ltz_divLR ?stride_gt0. qed.

lemma partner_range b c p : 0 <= b < c => 0 <= p < 2 ^ c => 0 <= partner b p < 2 ^ c.
proof.
move=> h; rewrite (stride_split b c h) !(in_strides b).
have -> : partner b p = (if upper b p then -1 else 1) * 2 ^ b + p.
+ by rewrite /partner; case (upper b p) => _; ring.
by rewrite by_strides upperE; move: (p %/ _) (2 ^ (c - b - 1)) => /#.
qed.

(* -------------------------------------------------------------------- *)
lemma lower_ofE b i : lower_of b i = 2 * (i %/ 2 ^ b) * 2 ^ b + i %% 2 ^ b.
proof. by rewrite /lower_of modzE; ring. qed.

lemma rest_small b p : p %% 2 ^ b %/ 2 ^ b = 0.
proof. by rewrite pdiv_small // ltz_pmod ?modz_ge0 //; have /# := stride_gt0 b. qed.

lemma lower_is_lower b i : !upper b (lower_of b i).
proof. by rewrite upperE lower_ofE by_strides rest_small /= modzMr. qed.

lemma pair_of_lower b i : pair_of b (lower_of b i) = i.
proof.
by rewrite /pair_of lower_ofE by_strides rest_small /= modzMDl modz_mod mulKz // -divz_eq.
qed.

lemma lower_of_pair b p : lower_of b (pair_of b p) = if upper b p then p - 2 ^ b else p.
proof.
rewrite lower_ofE /pair_of by_strides rest_small /= modzMDl modz_mod upperE (modzE p).
move: (p %/ 2 ^ b) => q; case (q %% 2 = 1) => h.
+ by rewrite (_ : 2 * (q %/ 2) = q - 1) 1:/#; ring.
by rewrite (_ : 2 * (q %/ 2) = q) 1:/#; ring.
qed.

lemma pair_of_partner b p : pair_of b (partner b p) = pair_of b p.
proof.
rewrite -(pair_of_lower b (pair_of b p)) -(pair_of_lower b (pair_of b (partner b p))).
by rewrite !lower_of_pair upper_partner /partner; case (upper b p) => _ /=; rewrite -?addzA.
qed.

lemma partner_lower b i : partner b (lower_of b i) = lower_of b i + 2 ^ b.
proof. by rewrite /partner lower_is_lower. qed.

lemma partner_higher b i : partner b (lower_of b i + 2 ^ b) = lower_of b i.
proof. by rewrite -partner_lower partnerK. qed.

lemma pair_members b i p : (pair_of b p = i) = (p = lower_of b i \/ p = lower_of b i + 2 ^ b).
proof.
rewrite eq_iff; split => [<-|[->|->]]; last by rewrite -partner_lower pair_of_partner pair_of_lower.
+ by rewrite lower_of_pair; case (upper b p) => _ //; right; ring.
exact pair_of_lower.
qed.

lemma pair_range b c p : 0 <= b < c => (0 <= pair_of b p < 2 ^ (c - 1)) = (0 <= p < 2 ^ c).
proof.
move=> h; rewrite (stride_split b c h) (_ : c - 1 = c - b - 1 + b) 1:/# exprD_nneg 1,2:/#.
by rewrite !(in_strides b) /pair_of by_strides rest_small; move: (p %/ _) (2 ^ (c - b - 1)) => /#.
qed.

lemma lower_range b c i :
  0 <= b < c => 0 <= i < 2 ^ (c - 1) =>
  0 <= lower_of b i < 2 ^ c /\ 0 <= lower_of b i + 2 ^ b < 2 ^ c.
proof.
by move=> h hi; rewrite -partner_lower -!(pair_range b c) // pair_of_partner pair_of_lower.
qed.

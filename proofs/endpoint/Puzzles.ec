(* Theorem 8: a solution changes no reply, and only a costly query gets a challenge. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements EndpointStatements GuardStatements Loops Sizes Table.

(* ---- Solutions ---- *)
(* A byte after the first part of a string is one of the second. *)
lemma nth_after (a b : 'a list) i k :
  0 <= k => i = size a + k => nth witness (a ++ b) i = nth witness b k.
proof. by move=> h ->; rewrite nth_cat /#. qed.

(* The same holds for a range. *)
lemma subrange_after (a b : 'a list) i j m n :
  0 <= m => i = size a + m => j = size a + n => subrange (a ++ b) i j = subrange b m n.
proof. by move=> h -> ->; rewrite /subrange drop_cat ifF 1:/#; congr; [ring | congr; ring]. qed.

(* The same holds for a prefix. *)
lemma prefix_after a b i k : 0 <= k => i = size a + k => prefix_at (a ++ b) i = prefix_at b k.
proof.
move=> h ->; rewrite /prefix_at /=.
rewrite (for_range_fill (fun i => nth witness b (k + i))) ?size_nseq //=.
+ by move=> j s hj _ _; rewrite (nth_after _ _ _ (k + j)) /#.
by rewrite (for_range_fill (fun i => nth witness b (k + i))) ?size_nseq.
qed.

(* A hybrid step's query holds a key source of 81 bytes and a nonce. *)
lemma step_lengths params kind :
  valid params => is_hybrid_step kind =>
  kind_occurs params kind /\ 105 <= packet_query_bytes params kind
  /\ packet_source_bytes params (packet_row kind).`packet_Row_source = 81.
proof.
move=> /syndrome_bytes_ge0; rewrite /is_hybrid_step /kind_occurs /packet_query_bytes.
rewrite /packet_source_bytes /packet_row /packet_added_row; move: (syndrome_bytes params) => c hc.
by case: kind => //= /#.
qed.

(* With a solution, the datagram still has its row's form, and is cut into the same parts. *)
lemma solution_changes_nothing : theorem_solution_changes_nothing.
proof.
move=> params keys inputs kind query solution hv step hf hl hs.
have [hk [long source]] := step_lengths _ _ hv step; rewrite -hl in long.
have solved : has_form params kind (solution ++ query).
+ move: hf; rewrite /has_form /has_length /= step size_cat hs -hl /= => -[_ ->] /=.
  by split; apply/eq_sym/nth_after; rewrite ?hs; move: long; clear; smt().
rewrite /endpoint_respond_or_drop /puzzle_solved_query (_ : concat _ _ = solution ++ query) 1://.
rewrite (classify_complete _ _ _ hv hk solved) (classify_complete _ _ _ hv hk hf).
suff -> : parts params kind (solution ++ query) = parts params kind query by done.
rewrite /parts /leading step source size_cat hs -hl /= ifF; first by clear; smt().
split; first by ring.
split; [apply subrange_after | split; [apply subrange_after | apply prefix_after]];
  by rewrite ?hs; move: long; clear; smt().
qed.

(* ---- Challenges ---- *)
(* A hybrid identity that the server finds has the hash that was asked for. *)
lemma found_has_hash identities name :
  ok_value (hybrid_server_find_identity identities name) <> None =>
  name \in map hybrid_identity_Identity_public_key_hash identities.
proof.
rewrite /hybrid_server_find_identity /=; pose found := for_range _ _ _ _.
suff : found <> None => name \in map hybrid_identity_Identity_public_key_hash identities.
+ by case: (found).
apply (for_range_keeps (fun (found : int option) =>
  found <> None => name \in map hybrid_identity_Identity_public_key_hash identities)) => //=.
move=> i state hi ih; case _: (state = None /\ _) => /= [[_ <-]|_]; last exact ih.
exact/map_f/mem_nth.
qed.

(* The same holds for an identity of either suite. *)
lemma held_has_hash keys source :
  endpoint_holds_identity keys source => key_at source 0 \in identity_hashes keys.
proof.
rewrite /endpoint_holds_identity /=; move: (key_at source 0) => name.
apply (for_range_keeps (fun found => found => name \in identity_hashes keys)) => /=.
+ by move=> /found_has_hash h; rewrite /identity_hashes mem_cat h.
move=> i found hi ih [/ih //|<-]; rewrite /identity_hashes mem_cat; left.
exact/map_f/mem_nth.
qed.

(* So a query that may be challenged is a hybrid step, or a query 0 for such an identity. *)
lemma challenged_is_costly keys packet :
  endpoint_may_be_challenged keys packet =>
  is_hybrid_step packet.`packet_Packet_kind
  \/ packet.`packet_Packet_kind = packet_Kind_Open
     /\ key_at packet.`packet_Packet_key_source 0 \in identity_hashes keys.
proof.
rewrite /endpoint_may_be_challenged /puzzle_is_costly takes_solutionE /is_hybrid_step.
rewrite /packet_row /packet_papers_row /packet_added_row.
by case: packet.`packet_Packet_kind => //=; apply held_has_hash.
qed.

(* In an exchange, any other query is treated as if there were no challenge. *)
lemma exchange_with_challenge params keys inputs packet :
  let outcome = endpoint_reply_in_exchange params keys inputs packet in
  outcome
  = endpoint_reply_in_exchange params keys {| inputs with endpoint_Inputs_challenge = None |} packet
  \/ exists reply, outcome = Ok reply /\ is_challenge inputs packet reply
     /\ endpoint_may_be_challenged keys packet.
proof.
rewrite /endpoint_reply_in_exchange /is_challenge /=.
move: (endpoint_reply_in_suite _ _ _ _ _) => answered.
case (!endpoint_serves _ _ /\ _) => //=; case (endpoint_serves _ _) => //=.
case: inputs.`endpoint_Inputs_challenge => //= challenge.
case (endpoint_may_be_challenged _ _) => //=; right.
by exists (puzzle_challenge_reply challenge packet) => /=; exists challenge.
qed.

(* Sessions and downloads never read the challenge. *)
lemma only_costly_is_challenged : theorem_only_costly_is_challenged.
proof.
move=> params keys inputs datagram /=; rewrite /endpoint_respond_or_drop.
case (packet_classify _ _) => /= [packet|//].
have /= [<-|[reply [-> [challenged /challenged_is_costly costly]]]] :=
  exchange_with_challenge params keys inputs packet.
+ by left; rewrite /endpoint_reply_to_request /endpoint_reply_with.
right; exists packet reply; rewrite challenged costly /=.
move: costly; rewrite /is_hybrid_step /packet_row /packet_papers_row /packet_added_row.
by case: packet.`packet_Packet_kind.
qed.

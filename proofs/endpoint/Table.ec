(* Theorem 6: the position bytes of the whole table, and classifying by them. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements EndpointStatements Loops Sizes Nonces.

(* The paper's rows take their bytes from the paper's function. *)
lemma table_extends_paper : theorem_table_extends_paper.
proof. by move=> [|i j|p|] []; cbv delta. qed.

(* Such a row exists exactly if its position does. *)
lemma papers_kind_occurs params position :
  kind_occurs params (packet_papers_kind position) = occurs params position.
proof. by case: position. qed.

(* Every other kind is in the list of added ones. *)
lemma papers_or_added kind :
  (exists position, kind = packet_papers_kind position) \/ kind \in packet_ADDED_KINDS.
proof.
case: kind => [|i j|p| | | | | |[]| |]; 5..: by right.
+ by left; exists Position_Open.
+ by left; exists (Position_Block i j).
+ by left; exists (Position_Piece p).
by left; exists Position_Finish.
qed.

(* -------------------------------------------------------------------- *)
(* A left inverse of `position_bytes`, with no kind for a ticket or a challenge. *)
op kind_of_numbers (index domain : int) : packet_Kind option * Direction =
  (if domain = 0 then Some packet_Kind_Open
   else if domain = 1 then Some packet_Kind_Reopen
   else if domain = 2 then Some packet_Kind_Offer
   else if domain = 3 then Some packet_Kind_Deposit
   else if domain = 4 then Some (packet_Kind_Request session_TicketKind_Plain)
   else if domain = 5 then Some (packet_Kind_Request session_TicketKind_Hybrid)
   else if domain = 6 then Some (packet_Kind_Request session_TicketKind_Cookie)
   else if domain = 7 \/ domain = 9 then None
   else if domain = 8 then Some packet_Kind_Chunk
   else if domain = 10 then Some packet_Kind_Tunnel
   else if domain < 96 then Some (packet_Kind_Block (index %/ 2) (domain - 64))
   else if domain = 96 then Some (packet_Kind_Piece (index %/ 2))
   else if domain = 254 then Some packet_Kind_Combine
   else Some packet_Kind_Finish,
   if index %% 2 = 0 then Direction_Query else Direction_Reply).

op read_kind (bytes : W8.t list) : packet_Kind option * Direction =
  kind_of_numbers (W8.to_uint (nth witness bytes 0)) (W8.to_uint (nth witness bytes 1)).

(* The reply to any request reads as that to one with a later ticket. *)
op reads_as (kind : packet_Kind) (direction : Direction) : packet_Kind =
  if direction = Direction_Reply /\ is_request kind
  then packet_Kind_Request session_TicketKind_Cookie else kind.

(* The bytes of one of the paper's positions read as its kind and direction. *)
lemma read_papers_bytes params position direction :
  valid params => occurs params position =>
  read_kind (position_bytes position direction) = (Some (packet_papers_kind position), direction).
proof.
move=> /valid_counts [_ [_ [_ counts]]]; rewrite /occurs /position_exists /position_bytes.
rewrite /read_kind /packet_papers_kind.
move: (block_rows params) (block_columns params) (pieces params) counts => r l q counts.
case: position => [|i j|p|] /=; 1,4: by case: direction.
+ by case: direction => /= h; rewrite !W8.to_uint_small /#.
by case: direction => /= h; rewrite W8.to_uint_small /#.
qed.

(* So do the bytes of every row. *)
lemma read_kind_bytes params kind direction :
  valid params => kind_occurs params kind =>
  read_kind (packet_position_bytes kind direction) = (Some (reads_as kind direction), direction).
proof.
move=> hv; case (papers_or_added kind) => [[position ->]|].
+ rewrite papers_kind_occurs table_extends_paper => /(read_papers_bytes _ _ direction hv) ->.
  by case: position.
by clear hv; case: kind => [|i j|p| | | | | |[]| |] //; case: direction; cbv delta.
qed.

(* Equal bytes read alike, so they are of one kind. *)
lemma table_nonces_differ : theorem_table_nonces_differ.
proof.
move=> params a b da db hv ha hb; split => [same|[<- [-> //|[->]]]].
+ have := read_kind_bytes params a da hv ha; rewrite same (read_kind_bytes params) //= /reads_as.
  have : is_request (packet_Kind_Request session_TicketKind_Cookie) by done.
  by clear; smt().
by clear; rewrite /is_request; case: a => //= ticket; case: b => //= other; cbv delta.
qed.

(* A ticket's bytes read as no kind. *)
lemma cookie_nonce_differs : theorem_cookie_nonce_differs.
proof.
move=> params kind direction hv hk; apply/negP => same.
have : (read_kind packet_COOKIE_POSITION).`1 = None by cbv delta.
by rewrite -same (read_kind_bytes params).
qed.

(* Neither do a challenge's, which are not a ticket's. *)
lemma challenge_position_differs : theorem_challenge_position_differs.
proof.
split => [|params kind direction hv hk]; apply/negP => same.
+ have : W8.to_uint (nth witness packet_CHALLENGE_POSITION 1) = 9 by cbv delta.
  by rewrite same; cbv delta.
have : (read_kind packet_CHALLENGE_POSITION).`1 = None by cbv delta.
by rewrite -same (read_kind_bytes params).
qed.

(* -------------------------------------------------------------------- *)
(* A position that is parsed exists, and has those bytes. *)
lemma parse_position_sound params bytes direction position :
  parse_position params bytes direction = Some position =>
  occurs params position /\ position_bytes position direction = bytes.
proof.
rewrite /parse_position /= /occurs.
have [+ _] := W8.to_uint_cmp (nth witness bytes 0).
move: (W8.to_uint (nth witness bytes 0)) (W8.to_uint (nth witness bytes 1)) => index domain h.
pose guess := if domain < 64 then Position_Open else _.
case (position_exists params guess /\ position_bytes guess direction = bytes) => //= -[he hb] <-.
rewrite he hb /= /guess.
by clear he hb guess; case (domain < 64) => //=; case (domain < 96); case (domain = 96) => //= /#.
qed.

(* Every position is parsed from its bytes. *)
lemma parse_position_complete params position direction :
  valid params => occurs params position =>
  parse_position params (position_bytes position direction) direction = Some position.
proof.
move=> hv ho; have := read_position_bytes params position direction hv ho.
by rewrite /read /read_numbers /parse_position /= => -[-> _]; case: ho => ->.
qed.

(* The search among the added kinds finds one with those bytes, unless there is none. *)
lemma added_kindP bytes direction :
  match packet_added_kind bytes direction with
  | Some kind => kind \in packet_ADDED_KINDS /\ packet_position_bytes kind direction = bytes
  | None =>
    forall kind, kind \in packet_ADDED_KINDS => packet_position_bytes kind direction <> bytes
  end.
proof.
rewrite /packet_added_kind; move: packet_ADDED_KINDS => kinds /=.
pose found := for_range _ _ _ _; pose fits kind := packet_position_bytes kind direction = bytes.
suff: (forall kind, found = Some kind => kind \in kinds /\ fits kind)
  /\ (found = None => forall k, 0 <= k < size kinds => !fits (nth witness kinds k)).
+ case: found => /= [none kind /(nthP witness) [k [/none + <-]] //|kind /(_ kind) //].
apply (for_range_inv (fun i found =>
  (forall kind, found = Some kind => kind \in kinds /\ fits kind)
  /\ (found = None => forall k, 0 <= k < i => !fits (nth witness kinds k)))) => //=; first smt().
move=> i state hi; rewrite -/(fits _); have := mem_nth witness kinds i hi.
by move: fits; clear found => /#.
qed.

(* A kind that is parsed exists, and has those bytes. *)
lemma parse_kind_sound params bytes direction kind :
  packet_parse_kind params bytes direction = Some kind =>
  kind_occurs params kind /\ packet_position_bytes kind direction = bytes.
proof.
rewrite /packet_parse_kind; case _: (parse_position _ _ _) => /= [_ h|position].
+ have := added_kindP bytes direction; rewrite h /= => -[+ ->].
  by rewrite /packet_ADDED_KINDS; clear; case: kind.
by move=> /parse_position_sound h <-; rewrite papers_kind_occurs table_extends_paper.
qed.

(* Every kind is parsed from the bytes of its query. *)
lemma parse_kind_complete params kind :
  valid params => kind_occurs params kind =>
  packet_parse_kind params (packet_position_bytes kind Direction_Query) Direction_Query = Some kind.
proof.
move=> hv hk; case _: (packet_parse_kind _ _ _) => /= [|other /parse_kind_sound [ho]]; last first.
+ by rewrite (table_nonces_differ params).
rewrite /packet_parse_kind; case (papers_or_added kind) => [[position ->>]|added].
+ by rewrite table_extends_paper parse_position_complete // -papers_kind_occurs.
case (parse_position _ _ _) => //=.
have := added_kindP (packet_position_bytes kind Direction_Query) Direction_Query.
by case (packet_added_kind _ _) => //=; apply/negP => /(_ kind added).
qed.

(* -------------------------------------------------------------------- *)
(* The length of a syndrome is not negative. *)
lemma syndrome_bytes_ge0 params : valid params => 0 <= syndrome_bytes params.
proof.
move=> /valid_code [_ [_ [[+ _] _]]]; rewrite /syndrome_bytes /div_ceil.
by move: (rows params) => /#.
qed.

(* The paper's rows have the paper's lengths. *)
lemma papers_lengths params position :
  packet_query_bytes params (packet_papers_kind position) = query_bytes params position
  /\ packet_longest_query_bytes params (packet_papers_kind position) = query_bytes params position
  /\ packet_reply_bytes params (packet_papers_kind position) = reply_bytes params position.
proof.
by case: position => [|i j|p|]; cbv packet_longest_query_bytes packet_query_bytes packet_reply_bytes
  packet_papers_kind packet_row packet_papers_row.
qed.

(* Every query has room for its row's reply, and so for a nonce. *)
lemma table_lengths params kind :
  valid params => 24 <= packet_reply_bytes params kind <= packet_query_bytes params kind.
proof.
move=> hv; have hc := syndrome_bytes_ge0 params hv.
case (papers_or_added kind) => [[position ->]|].
+ have [-> [_ ->]] := papers_lengths params position; have [-> _] := valid_lengths _ position hv.
  have [_ [hp [hb _]]] := valid_counts params hv.
  rewrite /reply_bytes /block_cookie_bytes /piece_bytes /ciphertext_bytes /div_ceil.
  move: (syndrome_bytes params) (piece_bits params) (partial_bytes params) hc hp hb; clear.
  by case: position => /= /#.
rewrite /packet_reply_bytes /packet_query_bytes /packet_source_bytes /packet_row /packet_added_row.
rewrite /reply_bytes /ciphertext_bytes; move: (syndrome_bytes params) hc; clear => c hc.
by case: kind => //= /#.
qed.

(* The rows that take a leading solution are the hybrid steps. *)
lemma takes_solutionE kind : packet_takes_leading_solution kind = is_hybrid_step kind.
proof.
by case: kind => [|i j|p| | | | | |ticket| |];
  cbv packet_takes_leading_solution is_hybrid_step packet_row packet_papers_row packet_added_row.
qed.

(* Without a solution, each of those has one length. *)
lemma step_has_one_length params kind :
  is_hybrid_step kind => packet_longest_query_bytes params kind = packet_query_bytes params kind.
proof.
by rewrite -takes_solutionE /packet_takes_leading_solution /packet_longest_query_bytes => ->.
qed.

(* The bytes that stand before the query in a datagram of this length. *)
op leading (params : Params) (kind : packet_Kind) (len : int) : int =
  if is_hybrid_step kind /\ len = 6 + packet_query_bytes params kind then 6 else 0.

(* A length is right exactly if what follows those bytes has one of the row's lengths. *)
lemma has_lengthE params kind len :
  has_length params kind len
  = (packet_query_bytes params kind <= len - leading params kind len
     <= packet_longest_query_bytes params kind).
proof.
rewrite /has_length /leading; have := step_has_one_length params kind.
move: (is_hybrid_step _) (packet_query_bytes _ _) (packet_longest_query_bytes _ _).
by smt().
qed.

(* The parts of a datagram of this kind. *)
op parts (params : Params) (kind : packet_Kind) (datagram : W8.t list) : packet_Packet =
  let (skipped, bound) = (leading params kind (size datagram), size datagram - 24) in
  let start = bound - packet_source_bytes params (packet_row kind).`packet_Row_source in
  {| packet_Packet_kind = kind; packet_Packet_length = size datagram - skipped;
     packet_Packet_sealed = subrange datagram skipped start;
     packet_Packet_key_source = subrange datagram start bound;
     packet_Packet_prefix = prefix_at datagram bound |}.

(* A packet is the parts of a datagram that has the form of its row. *)
lemma classify_sound params datagram packet :
  packet_classify params datagram = Ok packet =>
  exists kind,
    kind_occurs params kind /\ has_form params kind datagram /\ packet = parts params kind datagram.
proof.
rewrite /packet_classify /split_nonce /=; case (size datagram < 24) => //= _.
case _: (packet_parse_kind _ _ _) => //= kind /parse_kind_sound [hk hb].
rewrite takes_solutionE -/(leading params kind (size datagram)) !ltzNge.
pose len := size datagram - leading params kind (size datagram).
case (packet_query_bytes params kind <= len) => //= h1.
case (len <= packet_longest_query_bytes params kind) => //= h2 <-.
by exists kind; rewrite /has_form /= has_lengthE -/len hk hb h1 h2.
qed.

(* A datagram of any length that its kind may have is no shorter than the kind's shortest query. *)
lemma length_at_least params kind len :
  has_length params kind len => packet_query_bytes params kind <= len.
proof. by rewrite /has_length; move: (packet_query_bytes _ _) => n [[]|[_ ->]] // /#. qed.

(* A datagram that has the form of a row is cut into that row's parts. *)
lemma classify_complete params kind datagram :
  valid params => kind_occurs params kind => has_form params kind datagram =>
  packet_classify params datagram = Ok (parts params kind datagram).
proof.
move=> hv hk; rewrite /has_form /= => -[hl hb]; have [h3 h4] := table_lengths params kind hv.
have h0 := length_at_least _ _ _ hl; move: hl; rewrite has_lengthE => -[h1 h2].
rewrite /packet_classify /split_nonce /= ltzNge (lez_trans _ _ _ h3 (lez_trans _ _ _ h4 h0)) /=.
rewrite -hb parse_kind_complete //= takes_solutionE -/(leading params kind (size datagram)).
by rewrite !ltzNge h1 h2.
qed.

(* So a datagram is classified exactly if it has a row's form. *)
lemma classify_reads_table : theorem_classify_reads_table.
proof.
move=> params kind datagram hv; split.
+ by move=> [packet [/classify_sound [found [hk [hf ->]]] <-]]; rewrite /parts.
move=> [hk hf]; exists (parts params kind datagram).
by rewrite (classify_complete _ kind) // /parts.
qed.

(* What the translated spec means by Rust's loops and library functions. The definitions are
   trusted, with the translator. Where Rust panics, the value here is of no significance. *)
require import AllCore IntDiv List.

type ('a, 'e) result = [ Ok of 'a | Err of 'e ].

(* for i in first..bound { state = body(i, state) } *)
op for_range (first bound : int) (state : 'a) (body : int -> 'a -> 'a) : 'a =
  foldl (fun s i => body i s) state (range first bound).

(* s[first..bound] *)
op subrange (s : 'a list) (first bound : int) : 'a list = take (bound - first) (drop first s).

(* Vec::resize *)
op resize (s : 'a list) (len : int) (filler : 'a) : 'a list =
  take len s ++ nseq (len - size s) filler.

(* usize::div_ceil *)
op div_ceil (a b : int) : int = (a + b - 1) %/ b.

(* Option::or *)
op or_else (a b : 'a option) : 'a option = if a = None then b else a.

(* Option::ok_or *)
op ok_or (a : 'a option) (error : 'e) : ('a, 'e) result =
  with a = None => Err error
  with a = Some value => Ok value.

(* Result::ok *)
op ok_value (a : ('a, 'e) result) : 'a option =
  with a = Ok value => Some value
  with a = Err _ => None.

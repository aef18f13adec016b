#!fold-case #0=(A . #0#) #(1 -2.5e3 #xff #e1.0 +inf.0) #u8(0 255) "a\x3bb;\n\
  b" |c d| #\a #\newline #\x41 #;(hidden) #| a #| b |# |# `(,a ,@b) [λ . 'c] ; end

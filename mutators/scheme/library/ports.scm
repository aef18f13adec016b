;;; Ports and the process. The flags are those of primitives/port.h.

(define %input 1)
(define %output 2)
(define %textual 4)
(define %binary 8)
(define %open 16)

(%define-from-instructions (port? x))

(define (input-port? x) (and (port? x) (%port-has? x %input)))
(define (output-port? x) (and (port? x) (%port-has? x %output)))
(define (textual-port? x) (and (port? x) (%port-has? x %textual)))
(define (binary-port? x) (and (port? x) (%port-has? x %binary)))
(define (input-port-open? port) (%port-has? port (+ %input %open)))
(define (output-port-open? port) (%port-has? port (+ %output %open)))
(define (eof-object? x) (eq? x (eof-object)))

(define (%standard-port descriptor direction)
  (make-parameter (%descriptor-port descriptor (+ direction %textual %binary))))

(define current-input-port (%standard-port 0 %input))
(define current-output-port (%standard-port 1 %output))
(define current-error-port (%standard-port 2 %output))

(define (open-input-file path) (%open-file path (+ %input %textual)))
(define (open-output-file path) (%open-file path (+ %output %textual)))
(define (open-binary-input-file path) (%open-file path (+ %input %binary)))
(define (open-binary-output-file path) (%open-file path (+ %output %binary)))
(define (open-input-string s) (%memory-port (string->utf8 s) (+ %input %textual)))
(define (open-output-string) (%memory-port #u8() (+ %output %textual)))
(define (open-input-bytevector bytes) (%memory-port (bytevector-copy bytes) (+ %input %binary)))
(define (open-output-bytevector) (%memory-port #u8() (+ %output %binary)))
(define (get-output-string port) (utf8->string (get-output-bytevector port)))

(define (close-input-port port)
  (if (input-port? port) (close-port port) (%fail 'close-input-port "not an input port:" port)))
(define (close-output-port port)
  (if (output-port? port) (close-port port) (%fail 'close-output-port "not an output port:" port)))

(define (call-with-port port f) (let ((result (f port))) (close-port port) result))
(define (call-with-input-file path f) (call-with-port (open-input-file path) f))
(define (call-with-output-file path f) (call-with-port (open-output-file path) f))

(define (with-input-from-file path thunk)
  (call-with-input-file path (lambda (port) (parameterize ((current-input-port port)) (thunk)))))
(define (with-output-to-file path thunk)
  (call-with-output-file path (lambda (port) (parameterize ((current-output-port port)) (thunk)))))

;;; Input

(define-syntax %source (syntax-rules () ((_ port) (%optional port (current-input-port)))))

(define (read . port) (%read (%source port)))
(define (read-line . port) (%read-line (%source port)))
(define (read-char . port) (%read-char (%source port) #t))
(define (peek-char . port) (%read-char (%source port) #f))
(define (read-u8 . port) (%read-u8 (%source port) #t))
(define (peek-u8 . port) (%read-u8 (%source port) #f))
(define (char-ready? . port) (%ready? (%source port)))
(define u8-ready? char-ready?)

(define (%read-several count read-one port from-list)
  (let next ((left count) (items '()))
    (let ((item (if (> left 0) (read-one port) (eof-object))))
      (cond ((not (eof-object? item)) (next (- left 1) (cons item items)))
            ((and (null? items) (> count 0)) item)
            (else (from-list (reverse items)))))))

(define (read-string count . port) (%read-several count read-char (%source port) list->string))
(define (read-bytevector count . port)
  (%read-several count read-u8 (%source port) %list->bytevector))

(define (read-bytevector! target . options)
  (%let-range (start end) (bytevector-length target) (%later-options options)
    (let ((bytes (read-bytevector (- end start) (%source options))))
      (cond ((eof-object? bytes) bytes)
            (else (bytevector-copy! target start bytes) (bytevector-length bytes))))))

;;; Output

(define-syntax %sink (syntax-rules () ((_ port) (%optional port (current-output-port)))))

(define (write-char c . port) (%write-char (%sink port) c))
(define (newline . port) (%write-char (%sink port) #\newline))
(define (write-u8 byte . port) (%write-bytevector (%sink port) (make-bytevector 1 byte)))
(define (write-string s . options) (apply %write-string (%sink options) s (%later-options options)))
(define (write-bytevector bytes . options)
  (apply %write-bytevector (%sink options) bytes (%later-options options)))
(define (flush-output-port . port) (%flush (%sink port)))

;;; The process

(define (command-line) (list (%program-path)))

(define (get-environment-variables)
  (let next ((i 0))
    (let ((entry (%environment i)))
      (if entry
          (let* ((value (or (memv #\= (string->list entry)) '(#\=)))
                 (name (substring entry 0 (- (string-length entry) (length value)))))
            (cons (cons name (list->string (cdr value))) (next (+ i 1))))
          '()))))

(define (get-environment-variable name)
  (let ((entry (assoc name (get-environment-variables))))
    (and entry (cdr entry))))

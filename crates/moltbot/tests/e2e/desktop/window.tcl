# A window that prints what is done to it. Its text field takes keys only once the red square has been clicked.
fconfigure stdout -buffering line -encoding utf-8
wm title . "\u8bb0\u4e8b\u672c: (\"draft\")"
wm geometry . 600x300+1800+900
place [frame .red -background red] -x 40 -y 40 -width 24 -height 24
place [text .text] -x 0 -y 150 -width 600 -height 150
bind .red <Button-1> {focus -force .text; puts clicked}
bind .red <Double-Button-3> {puts "right twice"}
bind .red <Button-5> {puts "wheel down"}
bind .red <ButtonRelease-1> {if {%x > 24} {puts "dropped at %X,%Y"}}
bind .text <Control-s> {puts "saved <[.text get 1.0 end-1c]>"}
update
puts ready

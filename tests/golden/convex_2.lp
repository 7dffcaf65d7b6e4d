\ Written by droreg. The .json file beside this one explains its names and units.
min
 obj: +0.5 penalty +0.33333333333333331 above(0) +0.33333333333333331 above(1) +0.33333333333333331 above(2) +0.33333333333333331 below(0) +0.33333333333333331 below(1) +0.33333333333333331 below(2) 
st
 residuals(0): +1 above(0) -1 below(0) +1 value(0) = +1
 residuals(1): +1 above(1) -1 below(1) +1 value(1) = +3
 residuals(2): +1 above(2) -1 below(2) +1 value(2) = +2
 convexity(0,1): -1 value(0) +1 value(1) -1 slope(0,a) +2 slope(0,b) >= +0
 convexity(0,2): -1 value(0) +1 value(2) -3 slope(0,a) +1 slope(0,b) >= +0
 convexity(1,0): +1 value(0) -1 value(1) +1 slope(1,a) -2 slope(1,b) >= +0
 convexity(1,2): -1 value(1) +1 value(2) -2 slope(1,a) -1 slope(1,b) >= +0
 convexity(2,0): +1 value(0) -1 value(2) +3 slope(2,a) -1 slope(2,b) >= +0
 convexity(2,1): +1 value(1) -1 value(2) +2 slope(2,a) +1 slope(2,b) >= +0
 penalty_bound(0,0): +0.70710678118654757 penalty_bound_lift(0,0) +0.70710678118654746 penalty_bound_lift(0,1) -1 penalty_bound_lift(0,2) = +0
 penalty_bound(0,1): +0.92387953251128674 penalty_bound_lift(0,2) +0.27059805007309851 penalty_bound_lift(0,3) -1 penalty_bound_lift(0,4) = +0
 penalty_bound(0,2): +0.98078528040323043 penalty_bound_lift(0,4) +0.097545161008064152 penalty_bound_lift(0,5) -1 penalty_bound_lift(0,6) = +0
 penalty_bound(0,3): +0.99518472667219693 penalty_bound_lift(0,6) +0.034654292299772876 penalty_bound_lift(0,7) -1 penalty_bound_lift(0,8) = +0
 penalty_bound(0,4): +0.99879545620517241 penalty_bound_lift(0,8) +0.012266918581854507 penalty_bound_lift(0,9) -1 penalty_bound_lift(0,10) = +0
 penalty_bound(0,5): +0.99969881869620425 penalty_bound_lift(0,10) +0.0043383172768000008 penalty_bound_lift(0,11) -1 penalty_bound_lift(0,12) = +0
 penalty_bound(0,6): +0.9999247018391445 penalty_bound_lift(0,12) +0.0015339422857149913 penalty_bound_lift(0,13) -1 penalty_bound_lift(0,14) = +0
 penalty_bound(0,7): +0.99998117528260111 penalty_bound_lift(0,14) +0.0005423407054994465 penalty_bound_lift(0,15) -1 penalty_bound_lift(0,16) = +0
 penalty_bound(0,8): +0.99999529380957619 penalty_bound_lift(0,16) +0.00019174729768537359 penalty_bound_lift(0,17) -1 penalty_bound_lift(0,18) = +0
 penalty_bound(0,9): +0.99999882345170188 penalty_bound_lift(0,18) +6.7792986995485102e-05 penalty_bound_lift(0,19) -1 penalty_bound_lift(0,20) = +0
 penalty_bound(0,10): +0.99999970586288223 penalty_bound_lift(0,20) +2.3968447460709532e-05 penalty_bound_lift(0,21) -1 penalty_bound_lift(0,22) = +0
 penalty_bound(0,11): +0.99999992646571789 penalty_bound_lift(0,22) +8.4741264901294064e-06 penalty_bound_lift(0,23) -1 penalty_bound_lift(0,24) = +0
 penalty_bound(0,12): +1 slope(0,a) -1 penalty_bound_lift(0,0) <= +0
 penalty_bound(0,13): +1 slope(0,b) -1 penalty_bound_lift(0,1) <= +0
 penalty_bound(0,14): -0.99999999999999989 penalty_bound_lift(0,0) +1 penalty_bound_lift(0,1) -1 penalty_bound_lift(0,3) <= +0
 penalty_bound(0,15): -0.76536686473017934 penalty_bound_lift(0,2) +1.3065629648763764 penalty_bound_lift(0,3) -1 penalty_bound_lift(0,5) <= +0
 penalty_bound(0,16): -0.55179875856588589 penalty_bound_lift(0,4) +1.3870398453221475 penalty_bound_lift(0,5) -1 penalty_bound_lift(0,7) <= +0
 penalty_bound(0,17): -0.3920685613182423 penalty_bound_lift(0,6) +1.4074037375263826 penalty_bound_lift(0,7) -1 penalty_bound_lift(0,9) <= +0
 penalty_bound(0,18): -0.27756868203176266 penalty_bound_lift(0,8) +1.4125100802019772 penalty_bound_lift(0,9) -1 penalty_bound_lift(0,11) <= +0
 penalty_bound(0,19): -0.19632982818329822 penalty_bound_lift(0,10) +1.4137876276885337 penalty_bound_lift(0,11) -1 penalty_bound_lift(0,13) <= +0
 penalty_bound(0,20): -0.13883660699876632 penalty_bound_lift(0,12) +1.4141070746927913 penalty_bound_lift(0,13) -1 penalty_bound_lift(0,15) <= +0
 penalty_bound(0,21): -0.098174154386471563 penalty_bound_lift(0,14) +1.4141869402024418 penalty_bound_lift(0,15) -1 penalty_bound_lift(0,17) <= +0
 penalty_bound(0,22): -0.06941993700737184 penalty_bound_lift(0,16) +1.4142069068147705 penalty_bound_lift(0,17) -1 penalty_bound_lift(0,19) <= +0
 penalty_bound(0,23): -0.049087365961112461 penalty_bound_lift(0,18) +1.4142118984825349 penalty_bound_lift(0,19) -1 penalty_bound_lift(0,21) <= +0
 penalty_bound(0,24): -0.03471001955119344 penalty_bound_lift(0,20) +1.4142131464003938 penalty_bound_lift(0,21) -1 penalty_bound_lift(0,23) <= +0
 penalty_bound(0,25): -1 slope(0,a) -1 penalty_bound_lift(0,0) <= +0
 penalty_bound(0,26): -1 slope(0,b) -1 penalty_bound_lift(0,1) <= +0
 penalty_bound(0,27): +0.99999999999999989 penalty_bound_lift(0,0) -1 penalty_bound_lift(0,1) -1 penalty_bound_lift(0,3) <= +0
 penalty_bound(0,28): +0.76536686473017934 penalty_bound_lift(0,2) -1.3065629648763764 penalty_bound_lift(0,3) -1 penalty_bound_lift(0,5) <= +0
 penalty_bound(0,29): +0.55179875856588589 penalty_bound_lift(0,4) -1.3870398453221475 penalty_bound_lift(0,5) -1 penalty_bound_lift(0,7) <= +0
 penalty_bound(0,30): +0.3920685613182423 penalty_bound_lift(0,6) -1.4074037375263826 penalty_bound_lift(0,7) -1 penalty_bound_lift(0,9) <= +0
 penalty_bound(0,31): +0.27756868203176266 penalty_bound_lift(0,8) -1.4125100802019772 penalty_bound_lift(0,9) -1 penalty_bound_lift(0,11) <= +0
 penalty_bound(0,32): +0.19632982818329822 penalty_bound_lift(0,10) -1.4137876276885337 penalty_bound_lift(0,11) -1 penalty_bound_lift(0,13) <= +0
 penalty_bound(0,33): +0.13883660699876632 penalty_bound_lift(0,12) -1.4141070746927913 penalty_bound_lift(0,13) -1 penalty_bound_lift(0,15) <= +0
 penalty_bound(0,34): +0.098174154386471563 penalty_bound_lift(0,14) -1.4141869402024418 penalty_bound_lift(0,15) -1 penalty_bound_lift(0,17) <= +0
 penalty_bound(0,35): +0.06941993700737184 penalty_bound_lift(0,16) -1.4142069068147705 penalty_bound_lift(0,17) -1 penalty_bound_lift(0,19) <= +0
 penalty_bound(0,36): +0.049087365961112461 penalty_bound_lift(0,18) -1.4142118984825349 penalty_bound_lift(0,19) -1 penalty_bound_lift(0,21) <= +0
 penalty_bound(0,37): +0.03471001955119344 penalty_bound_lift(0,20) -1.4142131464003938 penalty_bound_lift(0,21) -1 penalty_bound_lift(0,23) <= +0
 penalty_bound(0,38): -1 penalty +1 penalty_bound_lift(0,24) <= +0
 penalty_bound(1,0): +0.70710678118654757 penalty_bound_lift(1,0) +0.70710678118654746 penalty_bound_lift(1,1) -1 penalty_bound_lift(1,2) = +0
 penalty_bound(1,1): +0.92387953251128674 penalty_bound_lift(1,2) +0.27059805007309851 penalty_bound_lift(1,3) -1 penalty_bound_lift(1,4) = +0
 penalty_bound(1,2): +0.98078528040323043 penalty_bound_lift(1,4) +0.097545161008064152 penalty_bound_lift(1,5) -1 penalty_bound_lift(1,6) = +0
 penalty_bound(1,3): +0.99518472667219693 penalty_bound_lift(1,6) +0.034654292299772876 penalty_bound_lift(1,7) -1 penalty_bound_lift(1,8) = +0
 penalty_bound(1,4): +0.99879545620517241 penalty_bound_lift(1,8) +0.012266918581854507 penalty_bound_lift(1,9) -1 penalty_bound_lift(1,10) = +0
 penalty_bound(1,5): +0.99969881869620425 penalty_bound_lift(1,10) +0.0043383172768000008 penalty_bound_lift(1,11) -1 penalty_bound_lift(1,12) = +0
 penalty_bound(1,6): +0.9999247018391445 penalty_bound_lift(1,12) +0.0015339422857149913 penalty_bound_lift(1,13) -1 penalty_bound_lift(1,14) = +0
 penalty_bound(1,7): +0.99998117528260111 penalty_bound_lift(1,14) +0.0005423407054994465 penalty_bound_lift(1,15) -1 penalty_bound_lift(1,16) = +0
 penalty_bound(1,8): +0.99999529380957619 penalty_bound_lift(1,16) +0.00019174729768537359 penalty_bound_lift(1,17) -1 penalty_bound_lift(1,18) = +0
 penalty_bound(1,9): +0.99999882345170188 penalty_bound_lift(1,18) +6.7792986995485102e-05 penalty_bound_lift(1,19) -1 penalty_bound_lift(1,20) = +0
 penalty_bound(1,10): +0.99999970586288223 penalty_bound_lift(1,20) +2.3968447460709532e-05 penalty_bound_lift(1,21) -1 penalty_bound_lift(1,22) = +0
 penalty_bound(1,11): +0.99999992646571789 penalty_bound_lift(1,22) +8.4741264901294064e-06 penalty_bound_lift(1,23) -1 penalty_bound_lift(1,24) = +0
 penalty_bound(1,12): +1 slope(1,a) -1 penalty_bound_lift(1,0) <= +0
 penalty_bound(1,13): +1 slope(1,b) -1 penalty_bound_lift(1,1) <= +0
 penalty_bound(1,14): -0.99999999999999989 penalty_bound_lift(1,0) +1 penalty_bound_lift(1,1) -1 penalty_bound_lift(1,3) <= +0
 penalty_bound(1,15): -0.76536686473017934 penalty_bound_lift(1,2) +1.3065629648763764 penalty_bound_lift(1,3) -1 penalty_bound_lift(1,5) <= +0
 penalty_bound(1,16): -0.55179875856588589 penalty_bound_lift(1,4) +1.3870398453221475 penalty_bound_lift(1,5) -1 penalty_bound_lift(1,7) <= +0
 penalty_bound(1,17): -0.3920685613182423 penalty_bound_lift(1,6) +1.4074037375263826 penalty_bound_lift(1,7) -1 penalty_bound_lift(1,9) <= +0
 penalty_bound(1,18): -0.27756868203176266 penalty_bound_lift(1,8) +1.4125100802019772 penalty_bound_lift(1,9) -1 penalty_bound_lift(1,11) <= +0
 penalty_bound(1,19): -0.19632982818329822 penalty_bound_lift(1,10) +1.4137876276885337 penalty_bound_lift(1,11) -1 penalty_bound_lift(1,13) <= +0
 penalty_bound(1,20): -0.13883660699876632 penalty_bound_lift(1,12) +1.4141070746927913 penalty_bound_lift(1,13) -1 penalty_bound_lift(1,15) <= +0
 penalty_bound(1,21): -0.098174154386471563 penalty_bound_lift(1,14) +1.4141869402024418 penalty_bound_lift(1,15) -1 penalty_bound_lift(1,17) <= +0
 penalty_bound(1,22): -0.06941993700737184 penalty_bound_lift(1,16) +1.4142069068147705 penalty_bound_lift(1,17) -1 penalty_bound_lift(1,19) <= +0
 penalty_bound(1,23): -0.049087365961112461 penalty_bound_lift(1,18) +1.4142118984825349 penalty_bound_lift(1,19) -1 penalty_bound_lift(1,21) <= +0
 penalty_bound(1,24): -0.03471001955119344 penalty_bound_lift(1,20) +1.4142131464003938 penalty_bound_lift(1,21) -1 penalty_bound_lift(1,23) <= +0
 penalty_bound(1,25): -1 slope(1,a) -1 penalty_bound_lift(1,0) <= +0
 penalty_bound(1,26): -1 slope(1,b) -1 penalty_bound_lift(1,1) <= +0
 penalty_bound(1,27): +0.99999999999999989 penalty_bound_lift(1,0) -1 penalty_bound_lift(1,1) -1 penalty_bound_lift(1,3) <= +0
 penalty_bound(1,28): +0.76536686473017934 penalty_bound_lift(1,2) -1.3065629648763764 penalty_bound_lift(1,3) -1 penalty_bound_lift(1,5) <= +0
 penalty_bound(1,29): +0.55179875856588589 penalty_bound_lift(1,4) -1.3870398453221475 penalty_bound_lift(1,5) -1 penalty_bound_lift(1,7) <= +0
 penalty_bound(1,30): +0.3920685613182423 penalty_bound_lift(1,6) -1.4074037375263826 penalty_bound_lift(1,7) -1 penalty_bound_lift(1,9) <= +0
 penalty_bound(1,31): +0.27756868203176266 penalty_bound_lift(1,8) -1.4125100802019772 penalty_bound_lift(1,9) -1 penalty_bound_lift(1,11) <= +0
 penalty_bound(1,32): +0.19632982818329822 penalty_bound_lift(1,10) -1.4137876276885337 penalty_bound_lift(1,11) -1 penalty_bound_lift(1,13) <= +0
 penalty_bound(1,33): +0.13883660699876632 penalty_bound_lift(1,12) -1.4141070746927913 penalty_bound_lift(1,13) -1 penalty_bound_lift(1,15) <= +0
 penalty_bound(1,34): +0.098174154386471563 penalty_bound_lift(1,14) -1.4141869402024418 penalty_bound_lift(1,15) -1 penalty_bound_lift(1,17) <= +0
 penalty_bound(1,35): +0.06941993700737184 penalty_bound_lift(1,16) -1.4142069068147705 penalty_bound_lift(1,17) -1 penalty_bound_lift(1,19) <= +0
 penalty_bound(1,36): +0.049087365961112461 penalty_bound_lift(1,18) -1.4142118984825349 penalty_bound_lift(1,19) -1 penalty_bound_lift(1,21) <= +0
 penalty_bound(1,37): +0.03471001955119344 penalty_bound_lift(1,20) -1.4142131464003938 penalty_bound_lift(1,21) -1 penalty_bound_lift(1,23) <= +0
 penalty_bound(1,38): -1 penalty +1 penalty_bound_lift(1,24) <= +0
 penalty_bound(2,0): +0.70710678118654757 penalty_bound_lift(2,0) +0.70710678118654746 penalty_bound_lift(2,1) -1 penalty_bound_lift(2,2) = +0
 penalty_bound(2,1): +0.92387953251128674 penalty_bound_lift(2,2) +0.27059805007309851 penalty_bound_lift(2,3) -1 penalty_bound_lift(2,4) = +0
 penalty_bound(2,2): +0.98078528040323043 penalty_bound_lift(2,4) +0.097545161008064152 penalty_bound_lift(2,5) -1 penalty_bound_lift(2,6) = +0
 penalty_bound(2,3): +0.99518472667219693 penalty_bound_lift(2,6) +0.034654292299772876 penalty_bound_lift(2,7) -1 penalty_bound_lift(2,8) = +0
 penalty_bound(2,4): +0.99879545620517241 penalty_bound_lift(2,8) +0.012266918581854507 penalty_bound_lift(2,9) -1 penalty_bound_lift(2,10) = +0
 penalty_bound(2,5): +0.99969881869620425 penalty_bound_lift(2,10) +0.0043383172768000008 penalty_bound_lift(2,11) -1 penalty_bound_lift(2,12) = +0
 penalty_bound(2,6): +0.9999247018391445 penalty_bound_lift(2,12) +0.0015339422857149913 penalty_bound_lift(2,13) -1 penalty_bound_lift(2,14) = +0
 penalty_bound(2,7): +0.99998117528260111 penalty_bound_lift(2,14) +0.0005423407054994465 penalty_bound_lift(2,15) -1 penalty_bound_lift(2,16) = +0
 penalty_bound(2,8): +0.99999529380957619 penalty_bound_lift(2,16) +0.00019174729768537359 penalty_bound_lift(2,17) -1 penalty_bound_lift(2,18) = +0
 penalty_bound(2,9): +0.99999882345170188 penalty_bound_lift(2,18) +6.7792986995485102e-05 penalty_bound_lift(2,19) -1 penalty_bound_lift(2,20) = +0
 penalty_bound(2,10): +0.99999970586288223 penalty_bound_lift(2,20) +2.3968447460709532e-05 penalty_bound_lift(2,21) -1 penalty_bound_lift(2,22) = +0
 penalty_bound(2,11): +0.99999992646571789 penalty_bound_lift(2,22) +8.4741264901294064e-06 penalty_bound_lift(2,23) -1 penalty_bound_lift(2,24) = +0
 penalty_bound(2,12): +1 slope(2,a) -1 penalty_bound_lift(2,0) <= +0
 penalty_bound(2,13): +1 slope(2,b) -1 penalty_bound_lift(2,1) <= +0
 penalty_bound(2,14): -0.99999999999999989 penalty_bound_lift(2,0) +1 penalty_bound_lift(2,1) -1 penalty_bound_lift(2,3) <= +0
 penalty_bound(2,15): -0.76536686473017934 penalty_bound_lift(2,2) +1.3065629648763764 penalty_bound_lift(2,3) -1 penalty_bound_lift(2,5) <= +0
 penalty_bound(2,16): -0.55179875856588589 penalty_bound_lift(2,4) +1.3870398453221475 penalty_bound_lift(2,5) -1 penalty_bound_lift(2,7) <= +0
 penalty_bound(2,17): -0.3920685613182423 penalty_bound_lift(2,6) +1.4074037375263826 penalty_bound_lift(2,7) -1 penalty_bound_lift(2,9) <= +0
 penalty_bound(2,18): -0.27756868203176266 penalty_bound_lift(2,8) +1.4125100802019772 penalty_bound_lift(2,9) -1 penalty_bound_lift(2,11) <= +0
 penalty_bound(2,19): -0.19632982818329822 penalty_bound_lift(2,10) +1.4137876276885337 penalty_bound_lift(2,11) -1 penalty_bound_lift(2,13) <= +0
 penalty_bound(2,20): -0.13883660699876632 penalty_bound_lift(2,12) +1.4141070746927913 penalty_bound_lift(2,13) -1 penalty_bound_lift(2,15) <= +0
 penalty_bound(2,21): -0.098174154386471563 penalty_bound_lift(2,14) +1.4141869402024418 penalty_bound_lift(2,15) -1 penalty_bound_lift(2,17) <= +0
 penalty_bound(2,22): -0.06941993700737184 penalty_bound_lift(2,16) +1.4142069068147705 penalty_bound_lift(2,17) -1 penalty_bound_lift(2,19) <= +0
 penalty_bound(2,23): -0.049087365961112461 penalty_bound_lift(2,18) +1.4142118984825349 penalty_bound_lift(2,19) -1 penalty_bound_lift(2,21) <= +0
 penalty_bound(2,24): -0.03471001955119344 penalty_bound_lift(2,20) +1.4142131464003938 penalty_bound_lift(2,21) -1 penalty_bound_lift(2,23) <= +0
 penalty_bound(2,25): -1 slope(2,a) -1 penalty_bound_lift(2,0) <= +0
 penalty_bound(2,26): -1 slope(2,b) -1 penalty_bound_lift(2,1) <= +0
 penalty_bound(2,27): +0.99999999999999989 penalty_bound_lift(2,0) -1 penalty_bound_lift(2,1) -1 penalty_bound_lift(2,3) <= +0
 penalty_bound(2,28): +0.76536686473017934 penalty_bound_lift(2,2) -1.3065629648763764 penalty_bound_lift(2,3) -1 penalty_bound_lift(2,5) <= +0
 penalty_bound(2,29): +0.55179875856588589 penalty_bound_lift(2,4) -1.3870398453221475 penalty_bound_lift(2,5) -1 penalty_bound_lift(2,7) <= +0
 penalty_bound(2,30): +0.3920685613182423 penalty_bound_lift(2,6) -1.4074037375263826 penalty_bound_lift(2,7) -1 penalty_bound_lift(2,9) <= +0
 penalty_bound(2,31): +0.27756868203176266 penalty_bound_lift(2,8) -1.4125100802019772 penalty_bound_lift(2,9) -1 penalty_bound_lift(2,11) <= +0
 penalty_bound(2,32): +0.19632982818329822 penalty_bound_lift(2,10) -1.4137876276885337 penalty_bound_lift(2,11) -1 penalty_bound_lift(2,13) <= +0
 penalty_bound(2,33): +0.13883660699876632 penalty_bound_lift(2,12) -1.4141070746927913 penalty_bound_lift(2,13) -1 penalty_bound_lift(2,15) <= +0
 penalty_bound(2,34): +0.098174154386471563 penalty_bound_lift(2,14) -1.4141869402024418 penalty_bound_lift(2,15) -1 penalty_bound_lift(2,17) <= +0
 penalty_bound(2,35): +0.06941993700737184 penalty_bound_lift(2,16) -1.4142069068147705 penalty_bound_lift(2,17) -1 penalty_bound_lift(2,19) <= +0
 penalty_bound(2,36): +0.049087365961112461 penalty_bound_lift(2,18) -1.4142118984825349 penalty_bound_lift(2,19) -1 penalty_bound_lift(2,21) <= +0
 penalty_bound(2,37): +0.03471001955119344 penalty_bound_lift(2,20) -1.4142131464003938 penalty_bound_lift(2,21) -1 penalty_bound_lift(2,23) <= +0
 penalty_bound(2,38): -1 penalty +1 penalty_bound_lift(2,24) <= +0
bounds
 value(0) free
 value(1) free
 value(2) free
 slope(0,a) free
 slope(0,b) free
 slope(1,a) free
 slope(1,b) free
 slope(2,a) free
 slope(2,b) free
end
